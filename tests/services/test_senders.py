"""Listing and filing bulk senders."""

import pytest
from sqlalchemy import update

from mailagent.domain.message import Message
from mailagent.errors import MailagentError, NotFoundError
from mailagent.parsing.parser import parse_message
from mailagent.services.filing.batches import list_items
from mailagent.services.senders import file_sender, list_senders
from mailagent.store import contents
from mailagent.store.schema import CONTENTS
from tests.support.bulk_mail import build_bulk_message
from tests.support.mail_clients import SEEN, make_message

SHOP = "news@shop.example"


def load_senders(harness, **options):
    harness.learn()
    with harness.connect() as connection:
        return list_senders(connection, **options)


def test_shares_include_mail_in_trash_and_expunged_mail(harness):
    client = harness.train(["Work"], each=2).mail_client
    trashed, expunged, read_and_expunged, _ = (client.deliver(build_bulk_message()) for _ in range(4))
    client.deliver(build_bulk_message(), "Work", [SEEN])
    client.deliver(build_bulk_message("ann@friend.example", None))
    for index in range(3):
        client.deliver(build_bulk_message(f"member{index}@club.example", None, "List-Id: <talk.club.example>"))
    client.mark_read(read_and_expunged)
    load_senders(harness)
    client.drag(trashed, "INBOX", "Trash")
    client.delete(expunged)
    client.delete(read_and_expunged)

    shop, club = load_senders(harness).senders

    assert (shop.sender, shop.count, shop.movable_count, club.sender, club.count) == (
        SHOP,
        5,
        1,
        "talk.club.example",
        3,
    )
    assert (shop.read_share, shop.deleted_unread_share) == pytest.approx((0.4, 0.4))
    assert [(link.url, link.host) for link in shop.unsubscribe] == [("https://shop.example/off", "shop.example")]


def test_filing_a_sender_teaches_and_leaves_flagged_forged_and_sorted_mail(maildir_harness):
    harness = maildir_harness.train()
    client = harness.mail_client
    client.create_folder("Offers", "Archive")
    result_header = "Authentication-Results: mx.example.org; dmarc={} header.from=shop.example"
    genuine = [build_bulk_message(SHOP, "<https://shop.example/off>", result_header.format("pass")) for _ in range(4)]
    placements = [("INBOX", []), ("Archive", []), ("INBOX", [r"\Flagged"]), ("Receipts", [])]
    for raw, (folder, flags) in zip(genuine, placements, strict=True):
        client.deliver(raw, folder, flags, received_at=1e9)
    forged = client.deliver(build_bulk_message(SHOP, "<https://other.example/>", result_header.format("fail")))
    (shop,) = (item for item in load_senders(harness).senders if item.sender == SHOP)
    assert [link.host for link in shop.unsubscribe] == ["shop.example"]

    with harness.connect() as connection:
        batch = file_sender(connection, SHOP.upper(), "Offers", request_id="key")
        assert file_sender(connection, SHOP, "Offers", request_id="key") == batch
        with pytest.raises(MailagentError, match="left to file"):
            file_sender(connection, SHOP, "Offers")
        with pytest.raises(NotFoundError, match=f'did you mean "{SHOP}"'):
            file_sender(connection, "new@shop.example", "Offers")

    folders = [harness.find_folders(raw) for raw in (*genuine, forged)]
    assert folders == [["Offers"], ["Offers"], ["INBOX"], ["Receipts"], ["INBOX"]]
    assert harness.classify(build_bulk_message()).folder == "Offers"


def test_downloads_are_limited_and_continue_with_the_next_call(maildir_harness):
    maildir_harness.mail_client.deliver_many([build_bulk_message() for _ in range(3)])
    pages = [load_senders(maildir_harness, download_limit=2) for _ in range(2)]
    assert [(page.senders[0].count, page.remaining_count) for page in pages] == [(2, 1), (3, 0)]


def test_text_from_an_earlier_release_is_parsed_again_for_its_links(maildir_harness):
    harness = maildir_harness
    raws = [harness.mail_client.deliver(build_bulk_message()) for _ in range(4)]
    harness.learn()
    with harness.context.store.write() as transaction:
        contents.save_messages(transaction, {harness.get_record(raw).row_id: Message(sender=SHOP) for raw in raws})
        transaction.execute(update(CONTENTS).values(parser_version=0))

    (shop,) = load_senders(harness).senders

    assert (shop.count, shop.unsubscribe[0].host) == (4, "shop.example")


def test_filing_a_sender_obeys_the_policy_the_rules_and_the_user(maildir_harness):
    harness, client = maildir_harness, maildir_harness.mail_client
    rules = (("Contract", "keep = true"), ("Invoice", 'folder = "Work"'))
    harness.configure(tables="".join(f'[[accounts.home.rules]]\nsubject = "{a}"\n{b}\n' for a, b in rules))
    client.create_folder("Offers", "Work", "Junk")
    routine = client.deliver(build_bulk_message())
    for subject in ("Your sign-in code", "Contract", "Invoice"):
        client.deliver(make_message(subject, "Your code is 481516." * ("code" in subject), SHOP))
    rescued = client.deliver(build_bulk_message(), "Junk")
    harness.learn()
    client.drag(rescued, "Junk", "INBOX")
    question = client.deliver(make_message(sender="me@example.org"), "Sent")
    client.deliver(build_bulk_message(SHOP, None, f"In-Reply-To: {parse_message(question).message_id}"))
    # The routine message, and the one that a rule files.
    assert [item.movable_count for item in load_senders(harness).senders] == [2]

    with harness.connect() as connection:
        batch = file_sender(connection, SHOP, "Offers")
        with pytest.raises(MailagentError, match="5 stayed"):
            file_sender(connection, SHOP, "Offers")

    assert (client.list_contents("Offers"), batch.skipped_count, batch.folders) == ([routine], 5, {"Offers": 1})
    codes = {item.reason_code for item in list_items(harness.context.store, batch.id)}
    assert codes == {None, "security", "rule_keeps", "rule_files", "handled_by_user", "reply_to_user"}


@pytest.mark.parametrize("provider_header", ["X-SES-Outgoing: 1", "Return-Path: <bounces+1@mailer.example>"])
def test_an_email_service_provider_alone_makes_no_bulk_sender(maildir_harness, provider_header):
    senders = ("zoe@pals.example", "mail@zoe-miller.example", "orders@shop.example")
    raws = [f"{provider_header}\r\n".encode() + make_message(sender=sender) for sender in senders]
    assert all(parse_message(raw).is_from_bulk_mailer for raw in raws)
    maildir_harness.mail_client.deliver_many(raws)
    assert [item.sender for item in load_senders(maildir_harness).senders] == ["orders@shop.example"]


def test_posts_to_a_small_list_do_not_make_their_author_a_bulk_sender(maildir_harness):
    list_headers = ("List-Id: <books.lists.example>", "List-Post: <mailto:books@lists.example>")
    posts = [build_bulk_message("zoe@pals.example", "<https://lists.example/off>", *list_headers) for _ in range(2)]
    maildir_harness.mail_client.deliver_many([*posts, *(make_message(sender="zoe@pals.example") for _ in range(4))])
    assert [(item.sender, item.count) for item in load_senders(maildir_harness).senders] == [("books.lists.example", 2)]
    with maildir_harness.connect() as connection, pytest.raises(MailagentError, match="not a bulk sender"):
        file_sender(connection, "zoe@pals.example", "INBOX")
