base_dep = declare_dependency(sources: files('text.cpp'))
# Only the kernel cache hashes, so no other user waits for this to compile.
digest_dep = declare_dependency(sources: files('digest.cpp'))
