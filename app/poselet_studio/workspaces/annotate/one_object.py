"""Labelling photos that show one object each, with no key between one photo and the next."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from poselet_studio.workspaces.annotate.commands import EditCommands
from poselet_studio.workspaces.annotate.editor import Editor
from poselet_studio.workspaces.annotate.place_tool import PlaceTool

if TYPE_CHECKING:
    from poselet_studio.workspaces.annotate.canvas import AnnotateCanvas

SETTING = "one_object"  # of the project
ABOUT_ONE_OBJECT = (
    "Each photo is ready for its first click, and finishing its object goes on to the next photo"
)
_OFFERED_AFTER = 2  # complete photos


class OneObject(QObject):
    """While it is on, an empty photo is ready for its first click, and finishing its object completes the photo."""

    def __init__(self, editor: Editor, commands: EditCommands, canvas: "AnnotateCanvas") -> None:
        super().__init__(canvas)
        self._editor, self._commands, self._canvas = editor, commands, canvas
        self._session = session = editor.session
        self._chosen: bool | None = session.project.setting(SETTING)
        self._readied: PlaceTool | None = None  # the tool that was taken up without a key
        session.document.opened.connect(self._read)
        session.tracks.poses_changed.connect(self._give_way_to_tracks)
        for signal in session.current.pixels_changed, session.document.edited:
            signal.connect(self.get_ready)

    @property
    def enabled(self) -> bool:
        return bool(self._chosen)

    def enable(self, enabled: bool) -> None:
        if self._session.document.set_setting(SETTING, enabled):
            self._chosen = enabled
        if self._is_waiting:
            self._canvas.put_tool_away()
        self.get_ready()
        self._editor.changed.emit()

    def place_tool(self) -> PlaceTool:
        """The tool for a new object of a category that has keypoints."""
        editor, instance = self._editor, self._editor.new_instance()
        alone = self.enabled and not editor.objects
        editor.suggestions.completers.look_ahead = alone
        keypoints = range(len(editor.skeleton(instance).names))
        return PlaceTool(editor, instance, keypoints, self.go_on if alone else None)

    def get_ready(self) -> None:
        editor, canvas = self._editor, self._canvas
        if not (self.enabled and canvas.isVisible() and editor.photo):
            return
        if not editor.objects:
            posed = editor.category and editor.category.skeleton.names
            tracked = self._session.tracks.poses
            if posed and not tracked and canvas.tool is canvas.select_tool and self._is_unfinished:
                self._readied = self.place_tool()
                canvas.use(self._readied)
        elif self._is_waiting:  # an object came by undo, or from a model
            canvas.put_tool_away()
            editor.select_proposal()

    def go_on(self) -> None:
        """If the photo has its one object, reject what else is proposed there, complete it and show the next."""
        photo = self._editor.photo
        if (
            self.enabled
            and photo
            and sum(not each.crowd for each in photo.instances) == 1
            and self._is_unfinished
        ):
            self._commands.decide_all(False)
            self._commands.complete_and_next()

    def offer(self) -> None:
        """Suggest turning it on, if the first complete photos have one object each."""
        project, category = self._session.project, self._editor.category
        if self._chosen is not None or project.progress()[0] != _OFFERED_AFTER:
            return
        counts = {project.status(each).objects for each in project.names if project.is_complete(each)}
        if counts == {1} and category and category.skeleton.names and self._is_unfinished:
            self._session.messages.alert(
                "Does every photo show just one object? Then each can be ready for its first click, with no N or C.",
                ("Yes, One Object", lambda: self.enable(True)),
                ("No", lambda: self.enable(False)),
                error=False,
                transient=True,
            )

    @property
    def _is_unfinished(self) -> bool:
        photo_id = self._session.current.photo_id
        return photo_id is not None and self._session.project.is_unfinished(photo_id)

    @property
    def _is_waiting(self) -> bool:
        """Whether the photo is ready for its first click."""
        return isinstance(tool := self._canvas.tool, PlaceTool) and tool.is_waiting

    def _give_way_to_tracks(self) -> None:
        """A tracked pose is there to be corrected, so a click on it must not start another."""
        if self._session.tracks.poses and self._canvas.tool is self._readied and self._is_waiting:
            self._canvas.put_tool_away()

    def _read(self) -> None:
        self._chosen = self._session.project.setting(SETTING)
