"""The TrackGen Workbench. It is an application: run it with `python -m workbench`."""

__all__: list[str] = []
