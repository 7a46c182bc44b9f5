"""How long work tells its caller what is going on."""


class Progress:
    """Says nothing. The command line gives one that does."""

    def note(self, text: str) -> None:
        """Something that the user should know."""

    def stage(self, text: str) -> None:
        """What is being waited for."""

    def step(self, text: str) -> None:
        """How far the stage has got. A log shows only some of the steps."""

    def advance(self, done: int, total: int) -> None:
        """Replicates done; also called now and then while none end."""
