"""PTO in C++: the calls behind `headers/pto_*.h`, which become ops of the `pto` dialect."""
