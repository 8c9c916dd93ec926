"""The console and the API's page, in Chromium."""

import re
from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect

from storage import keys
from tests.console.chromium import card, sign_in
from tests.servers.processes import running
from tests.service import ADMIN_KEY

pytestmark = pytest.mark.slow


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def tile(page, name):
    return page.get_by_role("group", name=name, exact=True).locator("strong")


def recommended(page):
    return card(page, "Recommendations").locator(".name")


def titles(bundle_ids):
    return [id_.upper() for id_ in bundle_ids]


def tab_to(page, target):
    target.wait_for()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail("the Tab key does not reach it")


def test_only_a_live_admin_key_opens_the_console(page, service):
    with service.database.write() as connection:
        _, client_secret = keys.create(connection, "shop", "client")
        key, secret = keys.create(connection, "me", "admin")
    page.goto("/console")
    for wrong, refusal in (("guess", "does not know"), (client_secret, "This is a client key")):
        sign_in(page, wrong)
        expect(page.get_by_text(refusal)).to_be_visible()
    sign_in(page, secret)
    button(page, "Sign out").click()
    page.reload()
    sign_in(page, secret)
    expect(tile(page, "Events")).to_have_text("0")
    page.reload()
    expect(tile(page, "Events")).to_have_text("0")
    with service.database.write() as connection:
        keys.revoke(connection, key.id)
    expect(page.get_by_label("Admin key")).to_be_visible()


def test_an_empty_service_says_what_to_do_and_an_outage_is_shown(page, visit):
    for address, advice in {
        "overview": "hyperbundle import bundles.csv",
        "user": "A map needs a model",
        "user?id=ann": "Nothing is stored for this user",
        "cart": "There is no bundle to offer",
        "models": "There is no model yet",
    }.items():
        visit(address)
        expect(page.get_by_text(advice)).to_be_visible()
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("The service does not answer")
    page.context.set_offline(False)
    expect(page.locator("#trouble")).to_be_empty()


def test_the_overview_shows_traffic_and_conversion(page, visit, trained, server):
    answer, *_ = (server.get(f"/users/{u}/bundles").json() for u in ("u0-0", "u0-1", "u0-2", "x"))
    trained.buy(
        "u0-0", *(f"b1-{n}" for n in range(5)), type="view", request_id=answer["request_id"]
    )
    trained.buy("u0-0", "b1-0", request_id=answer["request_id"])
    visit("overview")
    expect(tile(page, "Personalised answers")).to_have_text("75%")
    expect(tile(page, "Events since training")).to_have_text("6")
    row = page.get_by_role("row").filter(has_text=answer["model_version"])
    expect(row.get_by_role("cell")).to_have_text([re.compile("in service"), "5", "0", "1", "20%"])
    server.get("/popular/bundles")
    expect(tile(page, "Requests")).to_have_text("5")
    expect(card(page, "Traffic").get_by_role("img")).to_be_visible()


def test_an_event_is_stored_only_on_consent_and_changes_the_list(page, visit, trained):
    visit("user")
    suggested = page.locator(".chip").first
    user = suggested.inner_text()
    suggested.click()
    before = trained.top(user, k=10)
    expect(recommended(page)).to_have_text(titles(before))
    expect(card(page, "Recommendations")).to_contain_text("Because of")
    expect(card(page, "Map").locator("svg .ranked")).to_have_count(10)
    expect(card(page, "Map")).to_contain_text("A projection")

    button(page, f"Dislike {before[1].upper()}").click()
    expect(page.get_by_role("dialog")).to_contain_text("really stored")
    button(page, "Go back").click()
    expect(page.locator("dialog")).to_have_count(0)
    button(page, f"Buy {before[0].upper()}").click()
    button(page, "Store it").click()
    expect(card(page, "History").get_by_role("listitem")).to_have_count(8)
    after = trained.top(user, k=10)
    assert (before[0] in after, before[1] in after) == (False, True)
    expect(recommended(page)).to_have_text(titles(after))
    expect(card(page, "Recommendations").get_by_text("new", exact=True).first).to_be_visible()


def test_a_test_user_can_be_tried_and_erased_by_keyboard_alone(page, visit, trained):
    def press_on(target):
        tab_to(page, target)
        page.keyboard.press("Enter")

    visit("overview")
    page.get_by_role("link", name="Try a user").press("Enter")
    press_on(button(page, "New test user"))
    expect(card(page, "Recommendations")).to_contain_text("popular")
    user = page.get_by_label("User id").input_value()
    tab_to(page, page.get_by_role("combobox", name="Product"))
    page.keyboard.type("b7-")
    expect(page.get_by_role("listbox").get_by_role("option").first).to_contain_text("B7-0")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    press_on(button(page, "Store event"))
    expect(card(page, "History")).to_contain_text("B7-1")
    expect(recommended(page).first).to_contain_text("B7-")
    expect(card(page, "Map").locator("svg .user")).to_be_visible()
    press_on(button(page, "Erase this test user"))
    expect(page.get_by_role("status")).to_contain_text("Erased the test user and 1 event")
    assert trained.ok("GET", f"/users/{user}/interactions")["interactions"] == []


def test_a_cart_gets_the_apis_bundles(page, visit, trained):
    def expect_list_for(*items):
        answer = trained.ok("POST", "/sessions/bundles", {"items": items, "k": 10})
        expect(recommended(page)).to_have_text([entry["title"] for entry in answer["bundles"]])

    trained.ok("PATCH", "/items/i4-2", {"title": "Iron Teapot"})
    visit("cart")
    page.get_by_label("Add a product").fill("teapot")
    page.get_by_role("option", name="Iron Teapot").click()
    expect_list_for("i4-2")
    button(page, "Remove Iron Teapot").click()
    expect_list_for()


def test_catalogue_text_and_ids_stay_text(page, visit, trained, planted):
    markup = '<script>window.ran=1</script><img src=x onerror="window.ran=1">'
    links = {
        "b0-1": " javascript:window.ran=1",
        "b0-2": "data:text/html,x",
        "b0-3": "https://shop.example/a",
    }
    fields = {"title": markup, "tags": [markup]}
    changes = [{"bundle_id": id_, "url": links.get(id_)} | fields for id_ in planted.contents]
    trained.ok("PATCH", "/bundles", changes)
    user = f"../{markup}?a=b#c"
    trained.buy(user, "b0-0", "b0-4", "b0-5", "b0-6", "b0-7")
    assert links.keys() <= set(trained.top(quote(user, safe=""), k=10))
    visit(f"user?{urlencode({'id': user})}")
    expect(recommended(page)).to_have_text([markup] * 10)
    expect(card(page, "History").locator("bdi")).to_have_text([markup] * 5)
    expect(card(page, "Map").locator(".tag")).to_have_text(markup[:12])
    page.get_by_role("combobox", name="Product").fill("<script>")
    expect(page.get_by_role("listbox").locator("bdi").first).to_have_text(markup)
    expect(recommended(page).get_by_role("link")).to_have_attribute("href", links["b0-3"])
    assert (page.locator("main img, main script").count(), page.evaluate("window.ran")) == (0, None)


def test_models_are_trained_rolled_back_and_promoted(page, visit, trained):
    def version(name):
        return card(page, "Versions").get_by_role("listitem", name=name)

    first = trained.answer("u0-0")["model_version"]
    visit("models")
    expect(version(first).get_by_role("row").filter(has_text="Popularity")).to_be_visible()
    expect(version(first).get_by_role("img", name="loss")).to_be_visible()
    button(page, "Train now").click()
    expect(card(page, "Waiting for a worker")).to_be_visible()
    trained.worker().step()
    second = trained.answer("u0-0")["model_version"]
    for verb, holder, winner in (("Roll back", second, first), ("Promote", second, second)):
        button(version(holder), verb).click()
        button(page.get_by_role("dialog"), verb).click()
        expect(version(winner).locator(".badge").first).to_have_text("in service")
        expect(button(page, "Lift the pin")).to_have_count(int(verb == "Roll back"))
        assert trained.answer("u0-0")["model_version"] == winner


def test_a_running_training_shows_its_curve_and_can_be_cancelled(page, visit, service, planted):
    planted.store(service.database)
    visit("models")
    with running("train", "--set=epochs=1000000", "--set=patience=1000000") as training:
        curve = card(page, "Training").get_by_role("img", name="loss").locator("polyline")
        button(page, "Cancel").focus()
        expect(curve).not_to_have_attribute("points", curve.get_attribute("points"))
        page.keyboard.press("Enter")  # the button has kept the focus through the redraws
        expect(card(page, "Finished jobs")).to_contain_text("Cancelled on request")
        assert training.wait(180) == 1


def test_every_page_fits_a_phone_and_follows_the_theme(page, visit, trained):
    trained.ok(
        "PATCH", "/bundles", [{"bundle_id": f"b0-{n}", "title": "W" * 200} for n in range(8)]
    )
    page.set_viewport_size({"width": 340, "height": 640})
    for address, last_drawn in {
        "overview": ".bar",
        "user?id=u0-0": ".map",
        "cart": ".choices",
        "models": ".curves",
    }.items():
        visit(address)
        page.locator(last_drawn).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, address
    body = page.locator("body")
    light = body.evaluate("body => getComputedStyle(body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    expect(body).not_to_have_css("background-color", light)
    button(page, "Light").click()
    page.reload()
    expect(body).to_have_css("background-color", light)


def test_the_apis_page_takes_a_key_and_sends_an_example(page, service):
    page.goto("/docs")
    page.locator(".auth-wrapper").get_by_role("button", name="Authorize").click()
    dialog = page.locator(".modal-ux")
    dialog.get_by_role("textbox").fill(ADMIN_KEY)
    dialog.locator("button.authorize").click()
    dialog.locator("button.btn-done").click()
    for path, answer in {
        "/interactions": '"accepted": 1',
        "/users/{user_id}/bundles": '"bundle_id": "yoga-starter-kit"',
    }.items():
        operation = page.locator(".opblock", has=page.locator(f'[data-path="{path}"]'))
        operation.locator(".opblock-summary-control").click()
        filled = operation.locator("textarea, input").first
        expect(filled).to_have_value(re.compile("example-user|lena"))
        button(operation, "Execute").click()
        expect(operation.locator(".live-responses-table")).to_contain_text(answer)
    assert service.ok("GET", "/users/example-user/interactions")["interactions"]
