"""The two kinds of trouble. They are kept apart, as only one of them may cost a student points."""


class CourseError(Exception):
    """The master, the command or the machine is at fault, so no grade can be given."""


class SubmissionError(Exception):
    """What was handed in cannot be run. It scores nothing, and the message says why."""
