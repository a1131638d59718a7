"""The GitHub issue bot. `tracesift bot` and the webhook both hand an event to `handler.Bot`."""

from importlib import import_module

from tracesift.bot.errors import SettingsError


def require_extra() -> None:
    """Call before importing the modules that talk to GitHub."""
    for module in ("httpx", "jwt", "cryptography"):
        try:
            import_module(module)
        except ImportError:
            raise SettingsError(
                f"the GitHub bot needs {module}: run `pip install '.[github]'` in tracesift's source folder"
            ) from None
