"""What overlays and drivers are called."""

from typing import ClassVar


class Named:
    """`name` is for the command line and for files. `title` is for people, or made from it."""

    name: ClassVar[str]
    title: ClassVar[str]
    help: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls) and "title" not in vars(cls):
            cls.title = cls.name.capitalize()
