"""The dashboard's router: `streamlit run app.py`."""

from probing.ui.navigation import route

route()
