from base64 import encodebytes
from codecs import BOM_UTF8

import pytest

from mailagent.domain.limits import (
    LINE_LIMIT,
    LIST_LIMIT,
    NESTING_LIMIT,
    PART_LIMIT,
    PREFIX_SIZE,
    TAG_LIMIT,
    TEXT_LIMIT,
)
from mailagent.domain.message import Attachment, Message
from mailagent.errors import UnreadableMessageError
from mailagent.parsing.fingerprint import compute_fingerprint
from mailagent.parsing.parser import parse_document, parse_message
from tests.parsing.builders import make_html, make_message, make_multipart

PLAIN = b"\r\nHello"
PDF = b'Content-Type: application/pdf; name="bill.pdf"\r\nContent-Transfer-Encoding: base64\r\n\r\n'


def make_nested(depth):
    part = PLAIN
    for level in range(depth):
        part = make_multipart(b"mixed", part, boundary=b"b%dx" % level)
    return part


@pytest.mark.parametrize(
    ("raw_value", "expected"),
    [
        (b"Re: [list] The  Plan!", "Re: [list] The  Plan!"),
        (b"folded\r\n line", "folded line"),
        ("Grüße 🎉".encode(), "Grüße 🎉"),
        ("Grüße".encode("latin-1"), "Grüße"),
        (b"=?iso-8859-1?Q?Gr\xfc\xdfe_dir?=", "Grüße dir"),
        ("=?utf-8?Q?Åland_хорошо?=".encode(), "Åland хорошо"),
        (b"=?utf-8?B?w6TD?=\r\n =?utf-8?B?pA==?=", "ää"),
        (b"=?utf-8?B?w6Q?=", "ä"),
        (b"Re:=?utf-8?Q?=C3=A4?=x \\u0041", "Re:äx \\u0041"),
        (b"a =?utf-8?Q?b?= c =?latin1?Q?=E4?=", "a b c ä"),
        (b"=?unknown-8bit?Q?=C3=A4?=", "ä"),
        (b"=?no-such-charset?Q?plain?=", "plain"),
        (b"=?koi8-r*ru?Q?=C4=C1?=", "да"),
        (b"=?windows-874?Q?=A1?=", "ก"),
        (b"=?iso-8859-8-i?Q?=E0?=", "א"),
        (b"=?ks_c_5601-1987?B?vsiz5w==?=", "안녕"),
        (b"=?iso-2022-jp?B?GyRCRnwbKEI=?= =?iso-2022-jp?B?GyRCS1wbKEI=?=", "日本"),
        (b"is 1=? or not", "is 1=? or not"),
        (b"=?utf-8?B?a?=", "=?utf-8?B?a?="),
    ],
)
def test_a_subject_is_decoded_and_otherwise_unchanged(raw_value, expected):
    assert (
        parse_message(
            make_message(b"X-Subject: =?utf-8?Q?no?=", b"SUBJECT: " + raw_value, b"To: a@example.org")
        ).subject
        == expected
    )


@pytest.mark.parametrize(
    ("raw_value", "name"),
    [
        (b"Ann@Example.ORG", ""),
        (b'"Lee, Ann" <ann@example.org>', "Lee, Ann"),
        (b"ann@example.org (Ann Lee)", "Ann Lee"),
        (b"=?utf-8?Q?L=C3=A9e=2C_Ann?=<ann@example.org>", "Lée, Ann"),
        (b'"boss@example.com" <ann@example.org>', "boss@example.com"),
        (b"=?utf-8?Q?=3Cboss=40example.com=3E?= <ann@example.org>", "<boss@example.com>"),
        (b"Ann <ann(home)@example(the host). org>", "Ann (home the host)"),
        (b"boss@example.com <ann@example.org>", "boss@example.com"),
        (b'"boss@example.com <boss@example.com>" <ann@example.org>', "boss@example.com <boss@example.com>"),
        (b"Lee, Ann <ann@example.org>", "Lee, Ann"),
        (b"=?utf-8?Q?Ann_=3Cann=40example.org=3E?=", "Ann"),
        (b"Ann <@relay.example:ann@example.org>", "Ann"),
    ],
)
def test_the_sender_is_the_address_and_never_the_display_name(raw_value, name):
    message = parse_message(make_message(b"From: " + raw_value))
    assert (message.sender, message.sender_name) == ("ann@example.org", name)


def test_malformed_recipient_does_not_discard_the_others():
    message = parse_message(
        make_message(b'To: "Lee, Ann" <a@example.org>, broken@, Team: b@example.org;', b"Cc: nobody:;")
    )
    assert (message.to, message.cc) == (("a@example.org", "b@example.org"), ())


def test_lists_threads_and_dates_are_read():
    fields = [b"List-Id: Choir <Sing.Example.org>", b"References: <1@x>\r\n <2@x>", b"In-Reply-To: <2@x> (Ann)"]
    message = parse_message(make_message(*fields, b"Date: Thu, 1 Jan 1970 02:00:00 +0100"))
    assert (message.list_id, message.references, message.date) == ("sing.example.org", ("<1@x>", "<2@x>"), 3600)


@pytest.mark.parametrize("date", [b"", b"yesterday", b"31 Feb 2020 10:00 +0000", b"1 Jan 99999999999 10:00 +0000"])
def test_invalid_date_is_none(date):
    message = parse_message(make_message(b"Date: " + date))
    assert (message.text, message.date) == ("Hello", None)


def test_headers_that_leak_the_label_are_ignored():
    folder_fields = [b"X-Gmail-Labels: Work", b"X-Folder: Work", b"X-Mailagent-Folder: Work", b"X-Keywords: Work"]
    assert parse_message(make_message(b"Subject: Hi", *folder_fields)) == parse_message(make_message(b"Subject: Hi"))


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("utf-8", "utf-8-sig", "Grüße"),
        ("us-ascii", "utf-8", "Grüße"),
        ('"ISO-8859-1"', "cp1252", "“5 €”"),
        ("koi8-r; format=flowed", "koi8-r", "Привет"),
        ("Shift_JIS", "cp932", "会議①"),
        ("gb2312", "gbk", "朱镕"),
        ("utf-16", "utf-16", "Grüße"),
    ],
)
def test_a_body_is_read_in_its_charset(charset, codec, text):
    fields = [f"Content-Type: text/plain; charset={charset}".encode(), b"Content-Transfer-Encoding: base64"]
    assert parse_message(make_message(*fields, body=encodebytes(text.encode(codec)))).text == text


def test_raw_bytes_in_quoted_printable_text_are_kept():
    part = make_message(b"Content-Transfer-Encoding: Quoted-Printable", body="Grüße aus K=C3=B6=\r\nln".encode())
    assert parse_message(part).text == parse_message(make_multipart(b"mixed", part)).text == "Grüße aus Köln"


@pytest.mark.timeout(20)
@pytest.mark.parametrize("unit", [b'"\\', b"(", b"<", b"a@", b"\n-- \n", b"<b><p>", b"://", b"a:", b"=?a?q?"])
def test_repeated_syntax_does_not_hang_the_parser(unit):
    for start in (b"To: ", b"From: ", b"To: x\n\n", b"Content-Type: text/html\n\n"):
        assert parse_message(b"Subject: Hi\n" + start + unit * (120_000 // len(unit))).subject == "Hi"


def test_a_message_saved_with_cr_alone_is_refused_and_not_misread():
    for start in (b"", b"From - Mon Jan  4 10:00:00 2027\r"):
        with pytest.raises(UnreadableMessageError, match="CR alone"):
            parse_document(start + b"From: a@example.org\rSubject: Hi\r\rHello\r")


def test_html_yields_visible_text_and_link_domains():
    message = parse_message(
        make_html(
            "<head><title>T</title><style>p {}</style></head><!-- no --><p>In<B>voi</B>ce &amp;\n re&shy;ceipt</p>"
            '<table><td>one<td>two</table><script>x</script><img src="https://pixel.example/">'
            "<A HREF='https://WWW.Shop.example/x'>here</A>"
        )
    )
    assert (message.text, message.link_domains) == ("Invoice & receipt\none\ntwo\nhere", ("shop.example",))


def test_html_replaces_a_plain_text_placeholder():
    page = make_html("<p>" + "Your order has been sent. " * 5)
    assert parse_message(make_multipart(b"alternative", b"\r\nSee the HTML.", page)).text.startswith("Your order")


def test_signature_is_removed_and_quoted_text_is_retained():
    body = b"Agreed.\r\n-- \r\nAnn Lee\r\nTel 555\r\n\r\n-----Original Message-----\r\nShall we?"
    assert parse_message(make_message(b"To: x", body=body)).text.split() == [
        "Agreed.",
        "-----Original",
        "Message-----",
        "Shall",
        "we?",
    ]


@pytest.mark.parametrize("raw", [b"Subject: Hi", b"Subject: Hi\r\n", b"Subject: Hi\r\n\r\n"])
def test_a_message_may_have_no_body_and_no_message_id(raw):
    assert parse_message(raw) == Message(subject="Hi")


def test_a_message_may_be_only_an_attachment():
    assert parse_message(PDF + b"AAAA") == Message(attachments=(Attachment("bill.pdf", "application/pdf"),))


def test_header_of_an_encrypted_message_is_parsed():
    parts = [make_message(b"Content-Type: application/" + kind) for kind in (b"pgp-encrypted", b"octet-stream")]
    message = parse_message(b"Subject: Secret\r\n" + make_multipart(b"encrypted", *parts))
    assert (message.subject, message.text, len(message.attachments)) == ("Secret", "", 2)


def test_corrupt_part_does_not_discard_the_others():
    assert (
        parse_message(
            make_multipart(b"mixed", make_message(b"Content-Transfer-Encoding: base64", body=b"A=*!"), PLAIN)
        ).text
        == "Hello"
    )


def test_an_attached_message_is_read_too():
    forwarded = make_message(b"Content-Type: message/rfc822", body=make_message(b"Subject: Inner", body=b"Inside"))
    assert parse_message(make_multipart(b"mixed", PLAIN, forwarded)).text == "Hello\n\nInside"


def test_fingerprints_differ_for_a_shared_message_id():
    first, second = (make_message(b"Message-ID: <1@x>", b"Subject: " + subject) for subject in (b"One", b"Two"))
    assert compute_fingerprint(first) != compute_fingerprint(second)
    assert compute_fingerprint(first) == compute_fingerprint(b"X-Status: A\n" + first.replace(b": One", b":\r\n One"))


@pytest.mark.parametrize(
    ("field", "spam"),
    [(b"X-Spam-Flag: YES", True), (b"X-Spam-Status: No, score=1", False), (b"Subject: *** SPAM *** Hi", True)],
)
def test_a_spam_filters_tag_is_read(field, spam):
    assert parse_message(make_message(field)).spam == spam


def test_prefix_of_a_large_message_parses_to_the_same_result():
    raw = make_multipart(b"mixed", PLAIN, PDF + encodebytes(bytes(1_000_000)))
    assert parse_message(raw[:PREFIX_SIZE]) == parse_message(raw)
    assert (parse_message(raw).text, parse_message(raw).attachments[0].name) == ("Hello", "bill.pdf")


def test_long_texts_and_lists_are_truncated():
    recipients = b",\r\n ".join(b"<%d@example.org>" % number for number in range(3000))
    message = parse_message(
        make_message(b"To: " + recipients, b"Content-Transfer-Encoding: base64", body=encodebytes(b"word " * 99_000))
    )
    assert (len(message.to), len(message.text)) == (LIST_LIMIT, TEXT_LIMIT)
    assert parse_message(make_html("<p>start" + "<div>" * TAG_LIMIT + "end")).text == "start"


def test_the_parts_of_a_message_share_the_tag_limit():
    filler = "<br>" * (TAG_LIMIT * 2 // 3)
    message = parse_message(make_multipart(b"mixed", make_html(f"{filler}first"), make_html(f"second{filler}third")))
    assert (message.text, message.is_text_unreadable) == ("first\n\nsecond", True)


def test_a_tag_with_many_attributes_is_read():
    """A parser that compares each attribute with all earlier ones takes many minutes."""
    attributes = " ".join(f"a{number}" for number in range(1_000_000))
    assert parse_message(make_html(f"<p {attributes}>Hello")).text == "Hello"


def test_mail_at_the_limits_is_read():
    assert parse_message(make_nested(NESTING_LIMIT)).text == "Hello"
    assert parse_message(make_multipart(b"mixed", *[PLAIN] * (PART_LIMIT - 1))).text.count("Hello") == PART_LIMIT - 1


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (b"", "empty"),
        (b"just words\r\n", "no header"),
        (b"X-Long: " + b"x" * PREFIX_SIZE + b"\r\n\r\nHello", "header is longer than 128 kB"),
        (make_multipart(b"mixed", *[PLAIN] * PART_LIMIT), "more than 1000 parts"),
        (make_nested(NESTING_LIMIT + 1), "nested more than 50 deep"),
        (make_nested(1500), "nest"),
        (b"X: y\r\n" * 5000 + make_multipart(b"mixed", PLAIN), "more than 5000 header fields"),
        (b"Content-Type: message/rfc822\r\n\r\n" * 4000, "nest"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_exceeded_limit_raises_with_the_reason(raw, reason):
    with pytest.raises(UnreadableMessageError, match=reason):
        parse_message(raw)


@pytest.mark.parametrize("text", ["Grüße\naus Köln", "Note: this is no header\nAuthor: Ann", "From here on\n\nit is"])
def test_plain_text_is_independent_of_bom_and_line_endings(text):
    for raw in (text.encode(), BOM_UTF8 + text.replace("\n", "\r\n").encode() + b"\r\n"):
        assert parse_document(raw) == Message(text=text, length=len(text))


@pytest.mark.parametrize("raw", [b" \r\n", BOM_UTF8, "Hello".encode("utf-16"), b"\x89PNG\r\n\x1a\n\0\0"])
def test_empty_or_binary_document_is_rejected(raw):
    with pytest.raises(UnreadableMessageError, match=r"empty|UTF-8"):
        parse_document(raw)


@pytest.mark.parametrize(
    "value", [b"a@x.example b@x.example", b"a@x.example <a@x.example>; b@x.example", b"list a@x.example, b@x.example"]
)
def test_undelimited_recipients_are_separated(value):
    assert parse_message(make_message(b"To: " + value)).to == ("a@x.example", "b@x.example")


@pytest.mark.parametrize("line", [b"X-Old : value", b"not a field", b"X-Note: one\r\rtwo"])
def test_invalid_header_line_does_not_discard_later_fields(line):
    message = parse_message(make_message(b"To: a@example.org", line, b"Subject: Hi"))
    assert (message.subject, message.text) == ("Hi", "Hello")


def test_base64_encoded_attached_message_is_decoded():
    fields = [b"Content-Type: message/rfc822", b"Content-Transfer-Encoding: base64"]
    assert parse_message(make_message(*fields, body=encodebytes(make_message(b"Subject: Inner")))).text == "Hello"


def test_text_past_the_line_limit_is_flagged():
    assert parse_message(make_message(b"Subject: Hi", body=b"\n" * 2 * LINE_LIMIT + b"Hello")).is_text_unreadable


def test_boundary_without_a_preceding_semicolon_is_used():
    assert parse_message(make_multipart(b"mixed", PLAIN).replace(b";", b"\r\n")).text == "Hello"


@pytest.mark.parametrize("length", range(8, 12))
def test_truncated_base64_is_decoded(length):
    message = parse_message(
        make_message(b"Content-Transfer-Encoding: base64", body=encodebytes(b"Boiler repair")[:length])
    )
    assert (message.text[:6], message.is_text_unreadable) == ("Boiler", False)
