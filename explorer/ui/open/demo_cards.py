"""The demo cases, and the files to start one's own from."""

import io
import zipfile
from functools import partial

import streamlit as st

from explorer.demos.catalogue import DEMOS, Demo
from explorer.inputs.paths import find_files
from explorer.locations import APP_ROOT
from explorer.ui import visit
from explorer.ui.widgets import markup, muted, tag


def show() -> None:
    columns = [column for _ in range(0, len(DEMOS), 3) for column in st.columns(3)]
    for demo, column in zip(DEMOS, columns, strict=False):
        with column.container(border=True, height="stretch"):
            markup.section(demo.title, tag("p", muted(demo.description)), tag("i", demo.question))
            st.space("stretch")
            with markup.buttons():
                if st.button("Open demo", key=f"open-{demo.folder}", type="primary"):
                    visit.jump(demo.page, {"case": demo.case_id, **demo.link})
                markup.download(
                    "Files", partial(_zipped, demo), f"{demo.folder}.zip", key=f"get-{demo.folder}"
                )
    with markup.row(gap="xsmall"):
        st.caption("To write your own:", width="content")
        schemas = (APP_ROOT / "schemas" / f"{name}.schema.json" for name in ("decision-record", "snapshot"))
        for path in (DEMOS[1].path / "monday.jsonl", *schemas):
            name = "example.jsonl" if path.suffix == ".jsonl" else path.name
            markup.download(name, path.read_bytes(), name, type="tertiary")


def _zipped(demo: Demo) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for file in find_files([demo.path])[0]:
            archive.writestr(file.name, file.data)
    return buffer.getvalue()
