"""A screen that loses no pane's update."""

from textual.screen import Screen


class Repainting(Screen[None], inherit_bindings=False):
    def _on_timer_update(self) -> None:
        # Textual takes a refresh of some of the screen to cover its panes' changes, and drops them.
        # Such refreshes make up for dropped frames, and show a page that plays behind a dialog.
        if self._repaint_required and not self._layout_required:
            self._compositor.update_widgets(self._dirty_widgets)
        super()._on_timer_update()
