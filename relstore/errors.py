"""Every error that relstore raises on purpose. A message says what is wrong, where, and the fix."""


class RelstoreError(Exception):
    """Base of all relstore errors."""


class InputError(RelstoreError):
    """A file, frame or id that cannot be used as given."""


class OptionError(RelstoreError):
    """Options that are out of range, or that do not go together."""


class TiesNotKeptError(OptionError):
    """A question that needs the ties themselves, put to a network that does not hold them."""


class NothingToCompareError(InputError):
    """Ties that are all 0 or absent."""


class TooFewEntitiesError(OptionError):
    """Fewer entities than an option needs."""


class StoreError(RelstoreError):
    """A store that is missing, foreign or unwritable, or a name that it does not hold."""


class StoreLockedError(StoreError):
    """Another process holds the store. Trying again later may work."""


class TooLargeError(RelstoreError):
    """Work that would not fit in memory, or a method that cannot serve this size."""
