"""Limits on the bytes read from a message and on the values stored. docs/limits.md gives the reasons."""

READ_LIMIT = 16 * 2**20
"""Maximum number of bytes that are read and parsed."""
PREFIX_SIZE = 128 * 1024
"""Number of bytes in the first fetch from an IMAP server. The header must end within them."""
LINE_LIMIT = 500_000
"""Maximum number of lines that are parsed. Parse time is proportional to the line count times the nesting depth."""
PART_LIMIT = 1000
NESTING_LIMIT = 50
FIELD_COUNT_LIMIT = 5000
"""Maximum number of header fields of a multipart."""
TAG_LIMIT = 50_000
"""Maximum number of HTML tags that are parsed in one message. A deeply nested tag takes about 5 µs."""
TEXT_LIMIT = 16 * 1024
"""Maximum number of characters in `Message.text`."""
SUFFICIENT_TEXT_LENGTH = 3000
"""Number of characters that exceeds what the model reads, so that the loss of any later text has no effect."""
FIELD_LIMIT = 1000
"""Maximum number of characters in a subject, name, address or identifier."""
LIST_LIMIT = 200
"""Maximum number of recipients, of references, of link domains and of attachments."""
