"""How long work tells its caller what is going on."""


class Progress:
    """Receives reports of progress, and ignores them. The command line's subclass shows them."""

    def note(self, text: str) -> None:
        """Tell the user something."""

    def stage(self, text: str) -> None:
        """Announce a new stage of the work."""

    def step(self, text: str) -> None:
        """Report how far the stage has got. A log shows only some of the steps."""

    def advance(self, done: int, total: int) -> None:
        """Report the number of replicates done. It is also called now and then while none end."""
