"""A note that was typed and not saved."""

from playwright.sync_api import expect

NO_DRAFT = "!Object.keys(sessionStorage).some((key) => key.startsWith('review-'))"


def note_box(app):
    return app.page.get_by_role("textbox", name="Note")


def leave_a_draft(app):
    note_box(app).fill("Not for the next person")
    app.reload()
    expect(note_box(app)).to_have_value("Not for the next person")


def has_no_draft(app):
    expect(note_box(app)).to_be_visible()
    app.page.wait_for_function(NO_DRAFT)
    expect(note_box(app)).to_have_value("")
