"""A line that keeps a working radio in sight while something else is on show."""

from PyQt6.QtWidgets import QFrame

from bandwatch.gui import theme
from bandwatch.gui.controllers.radio import RadioController
from bandwatch.gui.widgets.basic import button, row, text_label, timer
from bandwatch.gui.workspace import Workspace


class RadioBar(QFrame):
    """It also stays up for as long as the disk is full."""

    def __init__(self, workspace: Workspace, radio: RadioController) -> None:
        super().__init__()
        self._workspace, self._radio = workspace, radio
        self.label, self.back = text_label(), button("Show the radio", radio.show)
        layout = row(self.label, self.back)
        layout.setStretch(0, 1)
        layout.setContentsMargins(10, 4, 6, 4)
        self.setLayout(layout)
        radio.changed.connect(self._follow)
        timer(self, 400, self._follow).start()
        self._follow()

    def _follow(self) -> None:
        radio, colours = self._radio, self._workspace.theme
        receiver, job, sentences = radio.receiver, radio.job, []
        if receiver is None or job is None:
            self.hide()
            return
        is_away = job is not self._workspace.job
        is_held_back = bool(radio.feed and radio.feed.is_held_back)
        if is_away:
            sentences.append(f"{receiver.history.name} is still {radio.work or 'receiving'}.")
            if radio.is_watching and job.survey and job.watched:
                sentences.append(f"{job.watched.coverage.summary}; {job.survey.tally}.")
        if is_away and receiver.fault:
            sentences.append(f"Radio lost. {receiver.fault}")
        if is_held_back:
            sentences.append("The disk is full: part of the run is in memory only.")
        self.label.setText(" ".join(sentences))
        theme.tint(self.label, colours.orange if receiver.fault or is_held_back else colours.green)
        self.back.setVisible(is_away)
        self.setVisible(bool(sentences))
