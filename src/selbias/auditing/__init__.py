"""The audit of a user's own search. Start reading at audit.py, and then at method.py.

Workers import the method from this package, so this file must not import the readers and pandas.
"""
