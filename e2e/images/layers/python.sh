# shellcheck shell=bash
# Python with pip and venv, and no test runner: projects install their own.

fill_layer() { add_conda python=3.12 pip; }
