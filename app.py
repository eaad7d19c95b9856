"""The web app's entry point: `streamlit run app.py`, or `decision-explorer serve`."""

from explorer.ui import shell

shell.run()
