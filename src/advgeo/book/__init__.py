"""What turns chapters into a book: their parameters, what they display, and the build."""

from advgeo.book.chapter import Chapter, open_chapter
from advgeo.book.display import say, show, table

__all__ = ["Chapter", "open_chapter", "say", "show", "table"]
