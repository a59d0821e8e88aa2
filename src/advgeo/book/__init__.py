"""What turns chapters into a book: their parameters, what they display, and the build."""

from advgeo.book.chapter import Chapter, open_chapter
from advgeo.book.display import prose_table, say, show, slider, table

__all__ = ["Chapter", "open_chapter", "prose_table", "say", "show", "slider", "table"]
