import base64
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import msgspec

import tagmill as api
from tests.serving.lakes import fill


def test_many_requests_at_once_each_get_their_own_labels(shared_site):
    labeller = api.open_lake(shared_site.lake.root).labeller()
    posts = [[word, "dog", f"red{word}"] for word in ("cake", "owl", "car", "sea", "bus", "tree")] * 3
    posts[4] = [f"#a{number} #b{number}" for number in range(600)]  # over the limit only once it is read

    def ask(tags):
        return shared_site.request("POST", "/api/label", json={"tags": tags, "user_id": "ann"})

    with ThreadPoolExecutor(len(posts)) as pool:
        answers = list(pool.map(ask, posts))
    assert answers.pop(4).status == 400 and posts.pop(4)
    for tags, answer in zip(posts, answers, strict=True):
        expected = msgspec.to_builtins(labeller.label(tags, user_id="ann"))
        assert sorted(answer.json()["labels"], key=str) == sorted(expected, key=str)
    assert "tags, its text or its photo" in shared_site.post("label", 400)["error"]


def test_a_labeller_without_photos_says_that_it_used_none(shared_site):
    photo = base64.b64encode((shared_site.lake.root.parent / "photo.jpg").read_bytes()).decode()
    answer = shared_site.post("label", text="my #cake", photo=photo)
    assert answer == shared_site.post("label", tags=["cake"]) | {"used_photo": False}


def test_the_description_fits_the_requests_and_answers(shared_site):
    described = shared_site.get("openapi.json")

    def is_valid(value, body):
        schema = body["content"]["application/json"]["schema"] | {"components": described["components"]}
        return jsonschema.Draft202012Validator(schema).is_valid(value)

    label = described["paths"]["/api/label"]["post"]
    assert is_valid({"tags": ["dog"]}, label["requestBody"]) and not is_valid(
        {"tag": 1}, label["requestBody"]
    )
    assert is_valid(shared_site.post("label", tags=["beagle"]), label["responses"]["200"])
    assert is_valid(shared_site.post("label", 400, tag=1), label["responses"]["default"])
    assert {"/api/suggest", "/api/overrides", "/api/health"} <= set(described["paths"])
    review = described["paths"]["/api/review"]["get"]["parameters"]
    assert [each["name"] for each in review if each["required"]] == ["label"]


def test_health_needs_no_token_and_a_lake_without_a_labeller_says_what_to_run(lake, serve, shared_site):
    health = shared_site.request("GET", "/api/health", token=None).json()
    assert health == {"status": "ok", "labeller": True, "recommender": True}
    assert shared_site.request("POST", "/api/label", token=None, json={"tags": []}).status == 401
    fill(lake, posts=[{"post_id": "1"}])
    site = serve()
    assert not site.get("health")["labeller"]
    assert "Run `tagmill run`" in site.post("label", 409, tags=["dog"])["error"]
