"""The list of kept models, from which one is chosen."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QTreeWidget, QTreeWidgetItem, QWidget

from bandwatch.gui.widgets.basic import column, text_label
from bandwatch.job.library import KeptModel
from bandwatch.sources.source import Source

_HEADINGS = ("Site", "Tuning", "Date", "Learned", "Revision", "Fits what is open")


class LibraryDialog(QDialog):
    def __init__(
        self, parent: QWidget, kept: list[KeptModel], source: Source, use: Callable[[Path], None]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Models")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.table = table = QTreeWidget()
        table.setHeaderLabels(_HEADINGS)
        table.setRootIsDecorated(False)
        for each in sorted(kept, key=lambda each: not each.fits(source)):
            tuning, revision = str(each.profile.tuning), str(each.profile.revision)
            item = QTreeWidgetItem(
                [each.site, tuning, each.date, each.heard, revision, "yes" * each.fits(source)]
            )
            item.setData(0, Qt.ItemDataRole.UserRole, each.path)
            table.addTopLevelItem(item)
        table.setCurrentItem(table.topLevelItem(0))
        table.sortByColumn(-1, Qt.SortOrder.AscendingOrder)
        table.setSortingEnabled(True)
        for index in range(len(_HEADINGS)):
            table.resizeColumnToContents(index)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton("Use this model", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        table.itemDoubleClicked.connect(self.accept)

        def choose() -> None:
            if item := table.currentItem():
                use(item.data(0, Qt.ItemDataRole.UserRole))

        self.accepted.connect(choose)
        note = text_label(
            "Every model that you train or add to is kept here, unless you undo it.", faint=True
        )
        self.setLayout(column(note, table, buttons, margin=12))
        self.setMinimumWidth(110 * self.fontMetrics().averageCharWidth())
