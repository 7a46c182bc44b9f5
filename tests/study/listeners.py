"""Stand-ins for the command line's display."""

from simstudy.core.progress import Progress


class Notes(Progress):
    """Keeps all that a run says."""

    def __init__(self):
        self.said = ""

    def note(self, text):
        self.said += text + "\n"

    stage = step = note


class StopAt(Progress):
    """Presses Ctrl-C when a run says these words."""

    def __init__(self, words):
        self.words = words

    def stage(self, text):
        if self.words in text:
            raise KeyboardInterrupt

    step = stage
