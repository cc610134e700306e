"""The picture sizes, under the path at which other packages import them."""

from judging.prompts.sizing import Area as Area  # REEXPORT
from judging.prompts.sizing import Blocks as Blocks  # REEXPORT
from judging.prompts.sizing import ClipBlocks as ClipBlocks  # REEXPORT
from judging.prompts.sizing import Original as Original  # REEXPORT
from judging.prompts.sizing import Sizing as Sizing  # REEXPORT
from judging.prompts.sizing import Square as Square  # REEXPORT
from judging.prompts.sizing import Stills as Stills  # REEXPORT
from judging.prompts.sizing import VideoSizing as VideoSizing  # REEXPORT
from judging.prompts.sizing import resized as resized  # REEXPORT
