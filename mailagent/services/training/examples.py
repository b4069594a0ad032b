"""Build the model's inputs from an account's configuration and store."""

from mailagent.config import Account
from mailagent.domain.folders import FolderRole
from mailagent.domain.labels import FolderClass, TrainingExample
from mailagent.domain.records import StoredFolder
from mailagent.domain.settings import ModelSettings
from mailagent.store import labels
from mailagent.store.database import Store
from mailagent.store.engine import Transaction
from mailagent.store.folders import load_folders


def get_model_settings(account: Account) -> ModelSettings:
    values = {key: getattr(account, key) for key in ("precision", "stemming", "fitness", "replacement")}
    return ModelSettings(**{key: value for key, value in values.items() if value is not None})


def load_folder_classes(transaction: Transaction, account: Account) -> list[FolderClass]:
    """Return the model's classes. A deleted or trashed folder remains one, so that similar mail stays in the inbox."""
    special_ids = labels.find_labeled_special_folder_ids(transaction)
    keywords = {name.casefold(): tuple(words) for name, words in account.keywords.items()}
    return [
        FolderClass(folder.id, folder.name, is_destination(folder, account), keywords.get(folder.name.casefold(), ()))
        for folder in load_folders(transaction).values()
        if folder.role in (FolderRole.INBOX, FolderRole.USER) or folder.id in special_ids
    ]


def load_training_data(store: Store, account: Account) -> tuple[list[FolderClass], list[TrainingExample]]:
    """Return the classes of `account`, and its examples whose text is stored, in order of arrival."""
    with store.read() as transaction:
        examples = [example for example in labels.iterate_examples(transaction) if not example.hashed]
        return load_folder_classes(transaction, account), sorted(examples, key=lambda example: example.received_at)


def is_destination(folder: StoredFolder, account: Account) -> bool:
    """Return whether `account` may file into `folder`."""
    return folder.is_listed and folder.role is FolderRole.USER and not account.is_excluded(folder.name)
