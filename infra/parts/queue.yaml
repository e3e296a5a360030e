AWSTemplateFormatVersion: "2010-09-09"
Description: One of Cairn's work queues, with its dead letters and their alarm.

Parameters:
  Name:
    Type: String
  VisibilityTimeout:
    Type: Number
    Description: Six times the consumer's timeout, as Lambda advises.
  AlarmTopic:
    Type: String

Resources:
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Ref Name
      SqsManagedSseEnabled: true
      VisibilityTimeout: !Ref VisibilityTimeout
      # Consumers double the wait after each failure, so ten deliveries span about half an hour.
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 10 }

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${Name}-dead-letters
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub >-
        Cairn gave up on messages from ${Name}. Its consumer's log says why.
        Fix the cause, then redrive ${Name}-dead-letters.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

Outputs:
  Arn:
    Value: !GetAtt Queue.Arn
  Url:
    Value: !Ref Queue
