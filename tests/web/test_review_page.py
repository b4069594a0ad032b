"""The Review and Senders views, in a browser and through the API."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import click_button, click_link
from tests.support.bulk_mail import build_bulk_message
from tests.web.helpers import FOLDERS, MARKUP_FOLDER, MARKUP_SUBJECT, SEEN_FLAGS, replace_header

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}


@pytest.fixture
def harness(maildir_harness):
    """An account whose backlog has four messages for Travel and one for MARKUP_FOLDER."""
    maildir_harness.train(FOLDERS)
    raws = [maildir_harness.make_confident_message("Travel") for _ in range(4)]
    raws.append(
        replace_header(maildir_harness.make_confident_message("Work", MARKUP_FOLDER), "Subject", MARKUP_SUBJECT)
    )
    maildir_harness.mail_client.deliver_many(raws, flags=SEEN_FLAGS)
    maildir_harness.learn()
    return maildir_harness


def open_view(page, name):
    click_link(page, name)
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()
    return page


def wait_for_total(page, count):
    expect(page.locator(".review-overview p")).to_contain_text(f"{count} message")
    expect(page.locator(".review")).not_to_have_attribute("aria-busy", "true")


def count_messages(harness, folder="INBOX"):
    return len(harness.mail_client.list_contents(folder))


def test_review_by_keyboard_and_undo_from_another_browser(harness, serve, visit):
    api = serve(harness)
    page = open_view(visit(api), "Review")
    rows = page.locator(".review-row")
    travel_index = next(index for index, text in enumerate(rows.all_text_contents()) if MARKUP_SUBJECT not in text)
    page.keyboard.type("j" * travel_index)
    expect(page.locator(".review-row[aria-current] button")).to_have_count(5)

    page.keyboard.press("2")
    wait_for_total(page, 4)
    page.keyboard.press("u")
    wait_for_total(page, 5)
    page.keyboard.press("i")
    wait_for_total(page, 4)
    page.keyboard.press("u")
    wait_for_total(page, 5)
    page.keyboard.type("xa")
    wait_for_total(page, 2)
    assert (count_messages(harness), count_messages(harness, "Travel")) == (2, 28)

    other_page = open_view(visit(api), "Review")
    click_button(other_page.get_by_role("list", name="Batches"), "Undo")
    wait_for_total(other_page, 5)
    assert count_messages(harness, "Travel") == 25
    assert {kind for _, kind in harness.get_labels().values()} == {"explicit"}


def test_the_cursor_keeps_its_position_when_an_answer_reorders_the_group(harness, serve, visit):
    api = serve(harness)
    queue = api.get("review")
    queue["groups"] = [group for group in queue["groups"] if group["folder"] == "Travel"]
    entries = queue["groups"][0]["messages"]
    reranked = queue | {"total": 3, "groups": [{"folder": "Travel", "messages": entries[:0:-1]}]}
    page = visit(api)
    page.route("**/api/review?*", lambda route: route.fulfill(json=queue if count_messages(harness) == 5 else reranked))
    open_view(page, "Review")

    page.keyboard.press("1")

    wait_for_total(page, 3)
    expect(page.locator(".review-row[aria-current]")).to_have_attribute("data-id", str(entries[-1]["id"]))


def test_selection_survives_a_reload_and_a_skipped_message_has_its_reason(harness, serve, visit):
    page = open_view(visit(serve(harness), **PHONE), "Review")
    click_button(page, "Select none")
    expect(page.get_by_role("button", name="that it is sure of")).to_be_hidden()
    click_button(page, "Select all")
    group = page.locator(".review-group", has_text=MARKUP_SUBJECT)
    group.evaluate("element => { element.open = true }")
    group.get_by_role("checkbox", name=MARKUP_SUBJECT).uncheck()
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.reload()
    expect(page.locator(".review-overview p")).to_have_text("5 messages to review. 4 selected.")
    dragged = next(raw for raw in harness.mail_client.list_contents() if MARKUP_SUBJECT.encode() not in raw)
    # A live refresh must not reveal the drag before the request.
    page.route("**/api/review?*", lambda route: route.abort() if count_messages(harness) == 4 else route.continue_())
    harness.mail_client.drag(dragged, "INBOX", "Receipts")
    click_button(page, "File the 4 that it is sure of")
    expect(page.locator("#notification")).to_have_text(
        "Filed 3 messages into Travel. 1 had been moved, deleted or flagged."
    )

    wait_for_total(page, 1)
    page.unroute_all()
    page.reload()
    click_button(page, "Undo: 3 messages into Travel")
    wait_for_total(page, 4)


def test_failed_and_repeated_requests_file_once_and_similar_mail_is_offered(maildir_harness, serve, visit):
    harness = maildir_harness.train(each=5)
    harness.mail_client.deliver_many([build_bulk_message() for _ in range(5)], flags=SEEN_FLAGS)
    harness.mail_client.create_folder("Offers")
    harness.learn()
    api = serve(harness)
    page = open_view(visit(api, **PHONE), "Review")
    keep_button = page.locator(".review-row[aria-current]").get_by_role("button", name="Keep in inbox")

    wait_for_total(page, 5)
    page.route("**/api/batches?account=home", lambda route: route.abort(), times=1)
    keep_button.tap()
    expect(page.locator("#notification")).to_contain_text("does not answer")
    wait_for_total(page, 5)
    page.route("**/api/batches?account=home", lambda route: (route.fetch(), route.abort()), times=1)
    keep_button.dblclick()
    wait_for_total(page, 4)
    assert len(api.get("batches")) == 1
    click_button(page, "Undo: 1 message kept in the inbox")
    wait_for_total(page, 5)

    click_button(page.locator(".review-row[aria-current]"), "Other…")
    click_button(page.get_by_role("dialog"), "Offers")
    wait_for_total(page, 4)
    click_button(page, "Show them")
    page.get_by_role("dialog").get_by_role("checkbox").first.uncheck()
    page.keyboard.press("Escape")
    click_button(page, "File the 3 like this one into Offers")
    wait_for_total(page, 1)
    assert count_messages(harness, "Offers") == 4


def test_moving_a_group_leaves_protected_mail(harness, serve, visit):
    harness.deliver("Travel", flags=[r"\Flagged"])
    harness.learn()
    page = open_view(visit(serve(harness)), "Review")

    group = page.locator(".review-group").last
    group.locator("summary").click()
    group.get_by_role("button", name="Move them…").click()

    expect(page.get_by_text("Left out 1 protected message.")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_senders_shows_safe_links_and_files_a_sender(maildir_harness, serve, visit):
    harness = maildir_harness.train(FOLDERS, each=2)
    links = "<javascript:void(0)>, <https://shop.example/off>, <mailto:off@lists.example>"
    harness.mail_client.deliver_many([build_bulk_message(unsubscribe=links) for _ in range(3)])
    harness.learn()
    page = open_view(visit(serve(harness), **PHONE), "Senders")
    row = page.locator(".senders-row", has_text="news@shop.example")
    expect(row.get_by_role("link")).to_have_text(
        ["Unsubscribe at shop.example", "Unsubscribe by mail to lists.example"]
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    row.get_by_role("button", name="File all 3 into…").press("Enter")
    page.keyboard.type("trav\n")
    expect(row.get_by_role("button")).to_have_count(0)
    assert count_messages(harness, "Travel") == 5

    click_button(page, "Undo")
    expect(row.get_by_role("button")).to_have_text("File all 3 into…")


def test_api_responses_match_the_openapi_document(maildir_harness, serve):
    harness = maildir_harness.train(each=2)
    harness.mail_client.deliver_many([build_bulk_message() for _ in range(3)], flags=SEEN_FLAGS)
    harness.learn()
    api = serve(harness)
    row_id = api.get("review")["groups"][0]["messages"][0]["id"]
    body = {"moves": [{"id": row_id, "folder": "Work"}], "request_id": "key"}
    result = api.post("batches", body)
    assert api.post("batches", body) == api.post("batches/resume", {"id": result["batch"]["id"]}) == result
    assert len(api.get("review", like=row_id)["similar"]["ids"]) == 2
    assert api.get("senders")["senders"][0]["movable_count"] == 2
    batch = api.post("senders/file", {"sender": "news@shop.example", "folder": "Work"})["batch"]
    assert api.get("batches", before=batch["id"]) == [result["batch"]]
    assert len(api.post("batches/undo", {"id": batch["id"]})["returned"]) == 2
    api.post("batches/undo", {"id": 99}, status=404)
