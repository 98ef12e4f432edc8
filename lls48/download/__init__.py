"""Download and install the LLS48 release and the released weights.

`plan` is the entry point. It lists an asset's files with `assets`, and passes them to `dataset` or
`weights`. Both use `downloader`, which runs one `http_client.FileDownload` for each file.
"""
