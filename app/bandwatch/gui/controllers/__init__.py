"""Dialogs and wiring between the window and the job layer, which does the deciding."""

from PyQt6.QtWidgets import QWidget

from bandwatch.gui.controllers.adding import Adder
from bandwatch.gui.controllers.exporting import Exporter
from bandwatch.gui.controllers.labelling import Labeller
from bandwatch.gui.controllers.limits import Limits
from bandwatch.gui.controllers.models import Models
from bandwatch.gui.controllers.opening import Opener
from bandwatch.gui.controllers.positioning import Positioner
from bandwatch.gui.controllers.radio import RadioController
from bandwatch.gui.controllers.reviewing import Reviewer
from bandwatch.gui.controllers.scanning import Scanner
from bandwatch.gui.controllers.tuning import Tuner
from bandwatch.gui.controllers.undoing import Undoer
from bandwatch.gui.workspace import Workspace


class Controllers:
    """`window` is the parent of their dialogs."""

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        self.opener, self.exporter = Opener(window, workspace), Exporter(window, workspace)
        self.undoer = Undoer(workspace)
        self.labeller, self.scanner = Labeller(window, workspace, self.undoer), Scanner(workspace)
        self.limits = Limits(window, workspace, self.scanner)
        self.models = Models(window, workspace, self.scanner)
        self.adder = Adder(window, workspace, self.models, self.scanner, self.undoer)
        self.reviewer = Reviewer(window, workspace, self.adder, self.undoer)
        self.radio = RadioController(window, workspace, self.models, self.scanner)
        self.positioner = Positioner(workspace, self.radio)
        self.tuner = Tuner(workspace, self.radio)
        self.radio.tuned.connect(self.models.look_for_offer)
