"""The web app's entry point: `streamlit run app.py`, or `decision-explorer serve`."""

import streamlit as st
from starlette.middleware import Middleware

from explorer.server.gate import Gate
from explorer.server.lifetime import check_or_exit, lifespan
from explorer.ui import shell
from explorer.ui.places import PlaceKeeper


def main() -> None:
    # Defined here, because Streamlit looks for `.streamlit/` beside this function's file.
    shell.run()


if __name__ == "__main__":
    # Streamlit's AppTest runs this file as a script. A server imports it.
    main()
else:
    app = st.App(main, middleware=[Middleware(Gate), Middleware(PlaceKeeper)], lifespan=lifespan)
    check_or_exit()
