"""The Streamlit pages, one in each module. `navigation.py` lists them."""
