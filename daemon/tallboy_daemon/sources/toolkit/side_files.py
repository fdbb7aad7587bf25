"""For logs whose title stands in a file beside them."""

from collections.abc import Iterator

from tallboy_daemon.sources.base import Batch, Conversation, Cursor


def with_title(batches: Iterator[Batch], cursor: Cursor | None, title: str | None) -> Iterator[Batch]:
    """Gives the title even if the log has not grown, as it usually comes after the reply."""
    idle = True
    for batch in batches:
        idle = False
        for conversation in batch.conversations:
            conversation.title = title
        yield batch
    if idle and cursor and title:
        yield Batch(cursor=cursor, conversations=[Conversation(session=cursor["session"], title=title)])
