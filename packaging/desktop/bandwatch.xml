<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-sigmf">
    <comment>SigMF recording</comment>
    <glob pattern="*.sigmf"/>
    <glob pattern="*.sigmf-meta"/>
    <glob pattern="*.sigmf-data"/>
  </mime-type>
  <mime-type type="application/x-iq-recording">
    <comment>IQ recording</comment>
    <glob pattern="*.cu8"/>
    <glob pattern="*.cs8"/>
    <glob pattern="*.cs16"/>
    <glob pattern="*.cf32"/>
    <glob pattern="*.cfile"/>
    <glob pattern="*.c16"/>
    <glob pattern="*.complex16s"/>
    <glob pattern="*.sdriq"/>
    <glob pattern="*.siq"/>
    <glob pattern="*.iq.tar"/>
  </mime-type>
  <mime-type type="application/x-bandwatch-job">
    <comment>Bandwatch job</comment>
    <glob pattern="*.bandwatch"/>
  </mime-type>
</mime-info>
