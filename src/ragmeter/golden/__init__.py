"""The golden dataset: its rules, splits, versions and exchange formats."""
