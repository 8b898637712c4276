from PySide6.QtWidgets import QFrame, QTextEdit, QWidget

from ...model.background import spawn
from ...model.teaching.course import Course
from ..widgets import ElidedLabel, PlainLabel, button, column, row


class LessonPanel(QWidget):
    """The present step's words, and the way forward and back."""

    def __init__(self, course: Course) -> None:
        super().__init__()
        self._course = course
        self.heading, self.title = ElidedLabel(), PlainLabel(wrap=True, size=1.25, bold=True)
        self.text = QTextEdit(readOnly=True)
        self.text.setAccessibleName("Lesson text")
        self.text.setFrameShape(QFrame.Shape.NoFrame)
        font = self.text.font()
        font.setPointSizeF(font.pointSizeF() * 1.15)
        self.text.setFont(font)
        self.back = button("Back", "The step before", lambda: course.go_to(course.position - 1))
        self.next = button("Next", "The next step", lambda: course.go_to(course.position + 1))
        self.end = button("End", "End the lesson, and discard its practice stores", lambda: spawn(course.end()))
        self.setLayout(column(self.heading, self.title, self.text, row(self.back, self.next, self.end), margin=6))
        self.setMinimumSize(270, 320)
        course.moved.connect(self._show)

    def _show(self) -> None:
        lesson, step, position = self._course.lesson, self._course.step, self._course.position
        if lesson and step:
            self.heading.setText(f"{position + 1} of {len(lesson.steps)} · {lesson.title}")
            self.title.setText(step.title)
            self.text.setPlainText("\n\n".join(" ".join(part.split()) for part in step.text.split("\n\n")))
            self.back.setEnabled(position > 0)
            self.next.setEnabled(position + 1 < len(lesson.steps))
