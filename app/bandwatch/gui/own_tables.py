"""Handing one of the user's own tables to their spreadsheet."""

from PyQt6.QtCore import QUrl
from PyQt6.QtGui import QDesktopServices

from bandwatch.gui.workspace import Workspace
from bandwatch.recordings.own_tables import OwnTable


def edit_table(workspace: Workspace, table: OwnTable) -> None:
    path = table.to_edit()
    workspace.say(f"The table is {path}. Bandwatch follows it as you save.")
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
