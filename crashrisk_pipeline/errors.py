"""The two ways in which work stops without anything being wrong with the code."""


class UserError(Exception):
    """A mistake that the user can mend. The message is one line: what is wrong, where, and what mends it."""


class MissingInputsError(Exception):
    """A study cannot run on this project's data. The message is a sentence that says what it would need."""
