from base64 import encodebytes

import pytest

from mailagent.domain.limits import PREFIX_SIZE, READ_LIMIT, TAG_LIMIT
from mailagent.domain.tokenizer import tokenize_message
from mailagent.parsing.parser import is_prefix_sufficient, parse_document, parse_message
from tests.parsing.builders import make_html, make_message, make_multipart

TEXT = "Boiler repair Tuesday"
WORDS = ["boiler", "repair", "tuesday"]
URL = "https://click.example.org/ls?upn=" + "Ab3-x_9" * 40
CSS = "td.wide, .x > a { margin: 0; color: #fff }\n@media only screen and (max-width: 480px) { .y { width: 1px } }\n"
BASE64 = b"Content-Transfer-Encoding: base64"
LARGE_CONTENT = encodebytes(bytes(PREFIX_SIZE))
IMAGE = make_message(b"Content-Type: image/png", BASE64, body=LARGE_CONTENT)
PDF = make_message(b"Content-Type: application/pdf", b"Content-Disposition: attachment", BASE64, body=LARGE_CONTENT)
CORRUPT_PART = make_message(BASE64, body=b"*** not base64 ***")


def make_plain(text):
    return make_message(b"Content-Type: text/plain; charset=utf-8", body=text.encode())


def get_body_words(raw):
    return tokenize_message(parse_message(raw), stemming=False).body.split()


@pytest.mark.parametrize("template", ["{}", "( {} )", "<{}>", "[{}]", "![]({})", "[]({}),", "<a href='{}'></a>"])
@pytest.mark.parametrize("url", [URL, URL.replace("https", "HTTPS"), URL + "(x)[1]'y", f"{URL}\n{'Q7' * 30}"])
def test_urls_give_link_domains_and_no_words(template, url):
    raw = make_plain(f"{template.format(url)}\n" * 50 + TEXT)
    assert (get_body_words(raw), parse_message(raw).link_domains) == (WORDS, ("click.example.org",))


def test_text_adjacent_to_a_url_is_retained():
    raw = make_plain(f"[Boiler]({URL})repair www.shop.example/a?b=c\nTuesday {URL}会議")
    assert (get_body_words(raw), parse_message(raw).link_domains) == (
        [*WORDS, "会議"],
        ("click.example.org", "shop.example"),
    )


@pytest.mark.parametrize("make_part", [make_plain, make_html])
@pytest.mark.parametrize(
    "padding",
    ["&zwnj;&nbsp;", "&amp;zwnj; ", "&#847; &#x200B;", "\u034f\u2007\xad ", "\u2800", " \n", CSS, "[cid:a1@b] "],
)
def test_padding_does_not_consume_the_word_budget(make_part, padding):
    raw = make_part("Boiler " + padding * 2000 + " repair Tuesday")
    assert get_body_words(raw) == WORDS
    assert len(parse_message(raw).text) < 40


@pytest.mark.parametrize("separator", ["\xad", "\u200b", "\u200c", "\u200d", "\u2060", "\ufeff"])
def test_invisible_characters_do_not_split_words(separator):
    text = f"Boi{separator}ler re{separator}pair Tuesday"
    assert get_body_words(make_plain(text)) == get_body_words(make_html(text)) == WORDS
    assert parse_message(make_message(f"Subject: {text}".encode())).subject == TEXT


def test_joiners_that_affect_rendering_remain_in_the_subject():
    subject = "می\u200cخواهم 👩\u200d💻"
    assert parse_message(make_message(f"Subject: {subject}".encode())).subject == subject


def test_comments_and_images_do_not_split_words():
    assert get_body_words(make_html('Boi<!-- -->ler re<img src="data:image/svg+xml,<svg/>">pair Tuesday')) == WORDS


@pytest.mark.parametrize(
    "markup",
    [
        "<!--[if !mso]><!--><p>Boiler</p><!--<![endif]--> repair Tuesday",
        "<!--[if !mso]><!-- --><p>Boiler</p><!--<![endif]--> repair Tuesday",
        "<!--[if mso]><b>Outlook</b><![endif]--> Boiler repair Tuesday",
        '<!--<a href="x">Old</a--> Boiler <!-- <p>old <!-- older --> repair <!---> Tuesday <!-- <p>unclosed',
        "<STYLE><!-- p { margin: 0 } </style> Boiler <script>a = '<!--'</script > repair <!-- --!> Tuesday",
        """<a title="Read more > now">Boiler</a> <span title='a > b'>repair</span> Tuesday""",
    ],
)
def test_comments_and_tags_end_where_they_do_in_a_browser(markup):
    assert get_body_words(make_html(markup)) == WORDS


@pytest.mark.parametrize(
    "content",
    [
        f"<!DOCTYPE html><html><style>{CSS * 50}</style><p>{TEXT}",
        f'Boiler<br><style>{CSS * 50}</style><div class="x">re<b>pair</b></div>Tuesday',
        f"![](data:image/png;base64,{LARGE_CONTENT.decode().strip()}) {TEXT}",
    ],
    ids=["document", "fragment", "data URL"],
)
def test_markup_in_a_plain_part_is_removed(content):
    assert get_body_words(make_plain(content)) == WORDS


def test_code_and_addresses_in_plain_text_are_retained():
    text = 'if (a < b) { return x; } &copy=1 {"name": 1} Ann <a@example.org> R&D; use the <style> tag'
    assert parse_message(make_plain(text)).text == text


def test_html_precedes_a_long_placeholder():
    placeholder = make_plain("Your mail client cannot display this message. All rights reserved. " * 20)
    assert get_body_words(make_multipart(b"alternative", placeholder, make_html(TEXT)))[:3] == WORDS


@pytest.mark.parametrize("markup", ["<img src=x>", "View online", "<b>Boiler</b> repair"])
def test_plain_text_is_read_if_the_html_is_the_placeholder(markup):
    assert TEXT in parse_message(make_multipart(b"alternative", make_plain(TEXT), make_html(markup))).text


def test_a_calendar_is_read_only_if_no_other_part_has_text():
    event = b"BEGIN:VEVENT\r\nUID:1\r\nSUMMARY;LANGUAGE=en:Boi\r\n ler\r\nDESCRIPTION:repair\\nTuesday\r\nEND:VEVENT"
    calendar = make_message(b"Content-Type: text/calendar", body=event)
    assert get_body_words(calendar) == get_body_words(make_multipart(b"mixed", make_plain(""), calendar)) == WORDS
    assert parse_message(make_multipart(b"alternative", make_plain("Agenda"), calendar)).text == "Agenda"


@pytest.mark.parametrize("content_type", [b"text/plain", b"text/plain; charset=us-ascii", b"text/plain; charset=zlib"])
@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("utf-8", "é"),
        ("cp1252", "L’école sera fermée en février"),
        ("cp1251", "Высылаю отчёт за прошлую неделю"),
        ("koi8-r", "Высылаю отчет за прошлую неделю"),
        ("iso2022_jp", "来週の会議の資料"),
        ("gbk", "请查收下周会议的资料和预算"),
    ],
)
def test_an_undeclared_charset_is_detected(content_type, codec, text):
    content = text.encode(codec)
    message = parse_message(make_message(b"Subject: " + content, b"Content-Type: " + content_type, body=content))
    assert (message.subject, message.text, parse_document(content).text) == (text, text, text)


def test_rfc_2231_file_names_are_decoded():
    field = b"Content-Disposition: attachment;\r\n filename*0*=iso-8859-1''M%E4rz;\r\n filename*1=\"; 1.pdf\""
    assert parse_message(make_message(field)).attachments[0].name == "März; 1.pdf"


def test_a_boundary_that_is_a_prefix_of_another_does_not_match_it():
    inner = make_multipart(b"mixed", make_plain("one"), make_plain("two"), boundary=b"edge-2")
    assert parse_message(make_multipart(b"mixed", inner, make_plain("three"))).text == "one\n\ntwo\n\nthree"


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (make_html(f"<style>{CSS * 2000}</style>{TEXT}"), False),
        (make_html(f'<img src="data:image/png;base64,{LARGE_CONTENT.decode()}">{TEXT}'), False),
        (make_multipart(b"related", IMAGE, make_html(TEXT)), False),
        (make_multipart(b"mixed", PDF, make_plain(TEXT)), False),
        (make_multipart(b"mixed", make_plain("Hello"), IMAGE, make_plain(TEXT)), False),
        (make_multipart(b"mixed", make_plain(TEXT), PDF), True),
        (make_multipart(b"related", make_html(TEXT), IMAGE), True),
        (make_plain(f"{TEXT}\n" * 9000), True),
    ],
    ids=["CSS", "data URL", "image", "PDF", "inline image", "text before PDF", "text before image", "long text"],
)
def test_a_prefix_is_sufficient_only_if_it_contains_the_text(raw, expected):
    assert is_prefix_sufficient(raw[:PREFIX_SIZE]) == expected
    message = parse_message(raw[:PREFIX_SIZE] if expected else raw)
    assert TEXT in message.text
    assert not message.is_text_unreadable


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (CORRUPT_PART, True),
        (make_message(BASE64, body=b"Qm9pbGVyIHJlcGFpcg==".replace(b"9p", b"")[1:]), True),
        (make_multipart(b"alternative", make_plain("See the HTML"), CORRUPT_PART), True),
        (make_multipart(b"encrypted", make_message(b"Content-Type: application/pgp-encrypted")), True),
        (make_message(b"Content-Type: application/pkcs7-mime; smime-type=enveloped-data"), True),
        (make_plain("-----BEGIN PGP MESSAGE-----\n\nhQEMA"), True),
        (make_html("<p></p>" * TAG_LIMIT + TEXT), True),
        (make_multipart(b"alternative", CORRUPT_PART, make_html(TEXT)), False),
        (make_message(BASE64, body=b"Qm9pbGVy\r\nIHI"), False),
        (make_plain(""), False),
        (make_multipart(b"mixed", PDF), False),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_unreadable_text_is_flagged(raw, expected):
    assert parse_message(raw).is_text_unreadable == expected


def test_text_past_the_read_limit_is_flagged_and_a_large_attachment_is_not():
    filler = b"A" * READ_LIMIT
    assert parse_message(make_multipart(b"related", IMAGE + filler, make_html(TEXT))).is_text_unreadable
    assert not parse_message(make_multipart(b"mixed", PDF + filler)).is_text_unreadable


def test_whitespace_after_a_soft_line_break_is_ignored():
    raw = make_message(b"Content-Transfer-Encoding: quoted-printable", body=b"Boi= \t\r\nler")
    assert parse_message(raw).text == "Boiler"


def test_a_charset_is_detected_after_a_large_ascii_prefix():
    text = "Высылаю отчёт за прошлую неделю"
    content = f"<style>{CSS * 5000}</style>{text}".encode("cp1251")
    assert parse_message(make_message(b"Content-Type: text/html", body=content)).text == text


def test_long_lines_of_undeclared_iso_2022_jp_are_decoded():
    text = "\n".join(["来週の会議の資料を送ります。" * 9, "abc " * 40 + "end"] * 5)
    assert parse_message(make_message(b"To: a@example.org", body=text.encode("iso2022_jp"))).text == text
