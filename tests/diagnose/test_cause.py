def test_a_models_downloaded_code_is_not_the_users():
    cached = "/home/u/.cache/huggingface/modules/transformers_modules/acme/tiny/4f2a/modeling_tiny.py"
    log = traceback("KeyError: 'mask'").replace(
        "KeyError", f'  File "{cached}", line 9, in forward\n    x = given[key]\nKeyError'
    )
    assert diagnose(log).diagnosis.at.file != cached
