"""The code that a final model needs: versions of libraries, and the user's own modules."""

from dataclasses import dataclass, field
from pathlib import PurePath


@dataclass(frozen=True)
class SourceFile:
    """The file of one of the user's modules, as it was when the model was fitted."""

    name: str
    content: bytes

    def place(self, module: str) -> str:
        """Return the relative path from which Python would import it as this module."""
        stem, file = module.replace(".", "/"), PurePath(self.name)
        return f"{stem}/{file.name}" if file.stem == "__init__" else stem + "".join(file.suffixes)


@dataclass(frozen=True)
class CodeSources:
    """The code that an estimator needs.

    Attributes:
        versions: The version of each installed library, by its top-level module.
        files: The file of each of the user's own modules.
        complete: False if some of the code has no file, as in a notebook or a script.
    """

    versions: dict[str, str] = field(default_factory=dict)
    files: dict[str, SourceFile] = field(default_factory=dict)
    complete: bool = True

    def read_files(self) -> dict[str, bytes]:
        """Return the user's modules by the relative paths from which Python would import them."""
        return {file.place(module): file.content for module, file in self.files.items()}
