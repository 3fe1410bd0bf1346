"""The names and keywords of XGBoost's and LightGBM's Python packages, translated to Stave's."""
