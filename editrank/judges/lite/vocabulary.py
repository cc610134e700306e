"""Phrases that `lite` compares pictures with. Their vectors are stored in the head, so loading encodes none."""

from itertools import chain

#: Unrelated things. An instruction's match with a picture means something only against theirs.
EVERYDAY = """
man woman child face hand crowd dog cat bird horse cow fish insect tree flower grass leaves mountain river sea beach
sky clouds snow rain fire road car bus train boat airplane bicycle house building window door wall floor fence table
chair sofa bed shelf lamp clock book screen phone bottle cup plate bread fruit vegetables meat cake hat shirt shoes
bag ball toy sign painting box stone metal wood fabric shadow
""".split()  # noqa: SIM905

#: Each measure is a picture's likeness to the first phrase less its likeness to the second.
LOOKS = {
    "sharp": ("a sharp, detailed photo", "a blurry, smudged photo"),
    "real": ("a real photograph", "a fake, badly photoshopped picture"),
    "whole": ("a normal, natural photo", "a deformed, distorted, glitched picture"),
    "photo": ("a photograph", "a cartoon illustration or 3d render"),
    "tone": ("natural colours", "oversaturated, high contrast colours"),
    "wordless": ("a photo", "a caption in large letters written over a picture"),
    "clean": ("a clean, high quality photo", "a noisy picture with artifacts"),
}

#: Each measure is a wanted result's likeness to the phrase, which hints at how much ought to change.
SCOPES = {
    "weather": "the weather, season and time of day",
    "light": "the lighting",
    "style": "an artistic style or filter",
    "setting": "the background scenery",
    "pose": "a person's pose and expression",
}

#: More things, and some states and settings. With EVERYDAY, they are what else a change could be about.
RIVALS = """
boy girl baby chef soldier athlete hair beard eyes smile arm leg foot glasses helmet cap crown scarf tie jacket dress
trousers gloves boots necklace watch backpack suitcase umbrella sheep goat pig deer bear lion tiger elephant giraffe
zebra monkey rabbit squirrel mouse fox wolf duck chicken owl parrot penguin whale shark dolphin turtle frog snake
butterfly bee spider dinosaur dragon robot doll statue cactus palm bush mushroom forest field desert island lake
waterfall waves sand mud rocks ice smoke steam fog lightning rainbow sun moon stars truck taxi motorcycle scooter
tractor helicopter rocket ship balloon kite skateboard surfboard skis racket bat net tent tower castle church bridge
barn fountain stairs roof chimney railing pavement lawn pool bench desk counter cabinet drawer sink toilet bathtub
oven fridge stove mirror curtain carpet pillow blanket towel vase candle lantern basket bucket barrel bin ladder rope
chain pipe wheel engine laptop keyboard television camera speaker guitar piano drum pen paper map poster flag logo
letters numbers graffiti knife fork spoon bowl pan pot kettle jar can glass tray napkin apple banana orange lemon
grapes strawberries watermelon pineapple tomato carrot broccoli potato onion salad soup rice noodles pizza burger
sandwich sausage egg cheese fries cookie doughnut pie chocolate candy coffee juice wine milk water bricks tiles
marble leather plastic gold rust cracks hole stain stripes spots reflection light darkness red yellow green blue
purple pink brown black white grey open closed empty full broken wet dry frozen melting burning glowing sitting
standing running jumping sleeping flying day night sunset summer autumn winter storm city street kitchen bedroom
office garden stadium
""".split()  # noqa: SIM905

#: EVERYDAY's things in Chinese. Their mean is what all Chinese phrases have in common.
EVERYDAY_IN_CHINESE = """
男人 女人 孩子 脸 手 人群 狗 猫 鸟 马 牛 鱼 昆虫 树 花 草 树叶 山 河流 大海 海滩 天空 云 雪 雨 火 道路 汽车 公交车 火车
船 飞机 自行车 房子 建筑 窗户 门 墙 地板 栅栏 桌子 椅子 沙发 床 架子 灯 钟 书 屏幕 手机 瓶子 杯子 盘子 面包 水果 蔬菜 肉
蛋糕 帽子 衬衫 鞋 包 球 玩具 标志 画 盒子 石头 金属 木头 布料 影子
""".split()  # noqa: SIM905

#: Every phrase, in the order in which the head stores their vectors. Version 1 of the measures ends with SCOPES.
PHRASES = (*EVERYDAY, *chain.from_iterable(LOOKS.values()), *SCOPES.values(), *RIVALS, *EVERYDAY_IN_CHINESE)
