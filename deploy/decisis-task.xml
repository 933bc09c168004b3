<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>Decisis, which answers coding agents from your past answers. Written by `decisis service install`.</Description>
  </RegistrationInfo>
  <!-- RestartOnFailure covers a failed launch. The repetitions, ignored while it runs, cover a later crash. -->
  <Triggers>
    <LogonTrigger>
      <Repetition><Interval>PT1M</Interval></Repetition>
      <UserId>{{ user }}</UserId>
    </LogonTrigger>
    <RegistrationTrigger>
      <Repetition><Interval>PT1M</Interval></Repetition>
    </RegistrationTrigger>
  </Triggers>
  <Principals>
    <!-- Only a task in the person's own session can show notifications. -->
    <Principal id="Person">
      <UserId>{{ user }}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
    <RestartOnFailure>
      <Interval>PT1M</Interval>
      <Count>255</Count>
    </RestartOnFailure>
  </Settings>
  <Actions Context="Person">
    <Exec>
      <Command>"{{ program }}"</Command>
      <Arguments>{{ arguments }}</Arguments>
    </Exec>
  </Actions>
</Task>
