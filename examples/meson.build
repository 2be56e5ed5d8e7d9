# One for each way in. tests/examples/ runs them. Each links the trace layer, so CUSHIM_TRACE shows its calls.
examples = {}
subdir('dropin')
subdir('typed')
if embed_has_nvrtc
  subdir('saxpy')
  subdir('frames')
else
  message('Leaving out the saxpy and frames examples: they need nvrtc among the libraries, and NVRTC on the build machine')
endif
if 'nvrtc' in library_units and 'nvcuvid' in library_units
  subdir('decode')
endif
subdir('math')
