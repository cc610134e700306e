from tests.support.files import outputs


def test_lists_the_exact_paths_to_upload(client, version):
    assert client.get("/benchmarks/toy/paths.txt").text.split() == list(outputs("<MODEL>"))
    assert "remove/\n        0003.png\n        0004.png" in client.get("/benchmarks/toy/").text


def test_shows_the_cases_of_one_category(client, version):
    page = client.get("/benchmarks/toy/?category=add&page=99").text
    assert "add thing 0002" in page
    assert "remove thing" not in page


def test_what_does_not_exist_is_not_found(client, version):
    urls = ["/benchmarks/nope/", "/benchmarks/toy/?language=xx", "/benchmarks/toy/sample.zip", "/boards/0/"]
    assert {client.get(url).status_code for url in urls} == {404}


def test_pages_stand_without_a_board(client, version):
    version.boards.all().delete()
    assert "no leaderboard yet" in client.get("/benchmarks/toy/leaderboard/", follow=True).text
    assert "Toy" in client.get("/").text
