"""Convert the stored models: named snapshot sections, standard terminal and field names, and an index of sent mail.

A corrupt value is left unchanged. The application then rebuilds that model from the labels.
"""

import ast
import math
from collections.abc import Callable
from compression import zstd
from functools import partial
from io import BytesIO
from typing import Any
from zlib import crc32

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_NODE_NAMES = {
    "clue_strong": "token_purity",
    "clue_cover": "token_coverage",
    "clue_odds": "token_log_odds",
    "template_share": "subject_template_share",
    "circle_share": "sender_recipients_share",
    "audience_share": "recipients_share",
    "thread_stranger": "thread_novelty",
    "template_stranger": "subject_template_novelty",
    "sender_stranger": "sender_novelty",
    "circle_stranger": "sender_recipients_novelty",
    "audience_stranger": "recipients_novelty",
    "list_stranger": "list_novelty",
    "domain_stranger": "domain_novelty",
    "turn": "drift",
    "linear_rival": "linear_best_other",
    "burst": "rate_short",
    "busy": "rate_medium",
    "popular": "rate_long",
    "idle": "idle_days",
    "familiar": "known_token_share",
    "youth": "cold_start",
    "name_in_opening": "name_in_body_prefix",
    "name_rare_in_subject": "name_idf_in_subject",
    "name_rare_in_body": "name_idf_in_body",
    "odds": "base_log_odds",
    "squash": "tanh",
    "interest_in_sender": "sender_log_odds",
    "interest_in_domain": "domain_log_odds",
    "interest_in_list": "list_log_odds",
    "interest_in_audience": "recipients_log_odds",
    "interest_in_subject": "subject_log_odds",
    "interest_in_words": "words_log_odds",
    "you_write_to_sender": "sent_to_sender_count",
    "in_your_thread": "is_reply_to_user",
    "addressed_to_you": "is_direct_recipient",
    "crowd": "recipient_count",
    "asks": "has_question",
}
_PRETRAINED_CHECKSUMS = {1485796293: 3021624540}
"""The checksum of the shipped trees covers their terminal names."""
_POPULATION_FIELDS = {
    "folder": "folder_id",
    "seed": "keyword_tree",
    "tuning": "weight_deltas",
    "tuned_for": "pretrained_checksum",
    "lessons": "example_count",
}
_STATISTICS_FIELDS = {
    "overall": "total_counts",
    "tallies": "group_counts",
    "written_to": "sent_counts",
    "own": "own_hashes",
}
_ARRAY_NAMES = (
    "document_counts",
    "inverted_index",
    "neighbor_length_norms",
    "linear_weights",
    "group_counts",
    "group_novelties",
    "folder_activity",
    "folder_name_counts",
    "stay_weights",
)
_ADDED_SLOT_COUNT = 24_000

type Fields = dict[str, Any]


def upgrade() -> None:
    connection = op.get_bind()
    _convert_rows(connection, "snapshots", "content", "name = 'filing'", "name", partial(_convert_filing, connection))
    _convert_rows(connection, "snapshots", "content", "name = 'importance'", "name", _convert_importance)
    _convert_rows(connection, "populations", "trees", "TRUE", "folder_id", _convert_population_json)


def _convert_rows(
    connection: sa.Connection, table: str, column: str, condition: str, key_column: str, convert: Callable[[Any], Any]
) -> None:
    """Replace `column` with the result of `convert` in the rows of `table` that match `condition`."""
    for key, value in connection.execute(
        sa.text(f"SELECT {key_column}, {column} FROM {table} WHERE {condition}")
    ).all():
        try:
            converted = convert(value)
        except zstd.ZstdError, msgspec.DecodeError, ValueError, LookupError, TypeError, SyntaxError:
            continue
        statement = sa.text(f"UPDATE {table} SET {column} = :value WHERE {key_column} = :key")
        connection.execute(statement, {"value": converted, "key": key})


def _rename_fields(fields: Fields, new_names: dict[str, str]) -> Fields:
    return {new_names.get(name, name): value for name, value in fields.items()}


def _rename_nodes(trees: list[Fields]) -> None:
    for tree in trees:
        for node in tree["nodes"]:
            node[0] = _NODE_NAMES.get(node[0], node[0])


def _convert_population(population: Fields) -> Fields:
    _rename_nodes([*population["trees"], population["champion"], population["seed"]])
    population["tuned_for"] = _PRETRAINED_CHECKSUMS.get(population["tuned_for"], population["tuned_for"])
    return _rename_fields(population, _POPULATION_FIELDS)


def _convert_population_json(json: str) -> str:
    return msgspec.json.encode(_convert_population(msgspec.json.decode(json))).decode()


def _convert_importance(content: bytes) -> bytes:
    model = msgspec.json.decode(content)
    _rename_nodes([*model["champions"], *model["population"]])
    model["statistics"] = _rename_fields(model.pop("interests"), _STATISTICS_FIELDS)
    return msgspec.json.encode(model)


def _convert_filing(connection: sa.Connection, content: bytes) -> bytes:
    stream = BytesIO(zstd.decompress(content))
    layout, ledger, _, group_history, examples = (
        msgspec.msgpack.decode(stream.read(int.from_bytes(stream.read(4)))) for _ in range(5)
    )
    _, stemming, _, feature_names, array_layouts = ast.literal_eval(layout)
    folders, predictions = ledger["folders"], ledger["record"]["outcomes"]
    # A rule's decision does not measure the model's precision.
    for row_id in connection.scalars(sa.text("SELECT message_row_id FROM decisions WHERE source = 'RULE'")):
        predictions.pop(row_id, None)
    received_times = {row[0]: row[1] for row in connection.execute(sa.text("SELECT id, received_at FROM messages"))}
    values = {
        "header": [3, stemming, [_NODE_NAMES.get(name, name) for name in feature_names]],
        "classes": {
            "folder_classes": {
                folder_id: _rename_fields(folder, {"fileable": "is_destination"})
                for folder_id, folder in folders["targets"].items()
            },
            "indexes": folders["columns"],
            "folder_ids": folders["ids"],
        },
        "clock": _rename_fields(ledger["clock"], {"latest": "latest_time", "behind": "backdated_count"}),
        "threads": {"thread_keys": ledger["threads"]["known"]},
        "sent_messages": _index_sent_messages(connection),
        "populations": {
            "by_folder_id": {
                folder_id: _convert_population(population) for folder_id, population in ledger["populations"].items()
            },
            "example_count": ledger["lessons"],
        },
        "prediction_log": {"predictions": predictions},
        "backlog_detector": {},
        "stay_examples": {},
        "group_history": group_history,
        # The added fields are the header signals and the date.
        "buffer": [[*example, 0, received_times.get(example[0], 0.0)] for example in examples],
    }
    sections = {name: msgspec.msgpack.encode(value) for name, value in values.items()}
    for name, (dtype, shape) in zip(_ARRAY_NAMES, array_layouts, strict=True):
        sections[name] = stream.read(int(dtype[2:]) * math.prod(shape))
    sections["neighbor_length_norms"] += bytes(_ADDED_SLOT_COUNT * 8)
    chunks = (chunk for name, payload in sections.items() for chunk in (name.encode(), payload))
    data = b"".join(len(chunk).to_bytes(4) + chunk for chunk in chunks)
    return zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1})


def _index_sent_messages(connection: sa.Connection) -> Fields:
    contents = connection.scalars(
        sa.text("SELECT content FROM message_contents JOIN labels USING (message_row_id) WHERE kind = 'SENT'")
    )
    messages = [msgspec.json.decode(zstd.decompress(content)) for content in contents]
    return {
        name: {crc32(message[field].encode(errors="replace")): None for message in messages if field in message}
        for name, field in (("message_ids", "message_id"), ("addresses", "sender"))
    }
