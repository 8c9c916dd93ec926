"""The examples on the OpenAPI page."""

from app.demo.layouts import load_shop
from app.demo.shop import generate_shop

MADE_BY_THE_SERVICE = {"job_id", "version"}


def example_requests(path, operation):
    """As the page would send them, with nothing typed in."""
    values = {"path": {}, "query": {}}
    for parameter in operation.get("parameters", ()):
        if parameter["name"] in MADE_BY_THE_SERVICE:
            return []
        if parameter["required"] or "example" in parameter:
            values[parameter["in"]][parameter["name"]] = parameter["example"]
    bodies = [None]
    if "requestBody" in operation:
        examples = operation["requestBody"]["content"]["application/json"]["examples"]
        bodies = [example["value"] for example in examples.values()]
    url = path.format(**values["path"])
    return [{"url": url, "params": values["query"], "json": body} for body in bodies]


def test_every_route_has_examples_and_they_work_on_the_demo_shop(service):
    load_shop(service.database, generate_shop())
    assert service.train("popularity")["promoted"]
    assert service.train("popularity")["promoted"]  # for the rollback
    document, answers = service.ok("GET", "/openapi.json"), {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            for request in example_requests(path, operation):
                response = answers[method, path] = service.request(method, **request)
                assert response.is_success, (method, request, response.text)
    assert answers["get", "/users/{user_id}/interactions"].json()["interactions"]
    assert answers["post", "/users/{user_id}/merge"].json() == {"moved": 2}
    held = answers["get", "/bundles/{id}"].json()["items"]
    assert set(answers["put", "/bundles/{id}"].json()["items"]) <= set(held)
    tags = {tag for path in document["paths"].values() for o in path.values() for tag in o["tags"]}
    assert tags == {tag["name"] for tag in document["tags"]}
