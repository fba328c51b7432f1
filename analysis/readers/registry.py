"""The table of readers. A new layout is one module, and one line of `READERS`."""

from analysis.readers.layouts import google_forms, label_studio, mturk, qualtrics
from chatbots.readers.registry import LOG_READERS, Reader, log_reader, record_reader, sheet_reader

__all__ = ["READERS", "log_reader", "record_reader", "sheet_reader"]

# The first reader that recognises a file reads it. Its name is shown to the user.
READERS: dict[str, Reader] = {
    "a Qualtrics export": sheet_reader(qualtrics.recognises, qualtrics.prepare),
    "MTurk batch results": sheet_reader(mturk.recognises, mturk.prepare),
    "Label Studio CSV": sheet_reader(label_studio.recognises_sheet, label_studio.prepare),
    "Google Forms responses": sheet_reader(google_forms.recognises, google_forms.prepare),
    "Label Studio JSON": record_reader(
        label_studio.recognises, label_studio.rows_of, label_studio.prepare
    ),
    **LOG_READERS,
}
