AWSTemplateFormatVersion: "2010-09-09"
Description: One role for each of Cairn's functions, and the role with which ECS starts its tasks.

Parameters:
  Installation:
    Description: The main stack's name, from which its queues, secrets and cluster take theirs.
    Type: String
  TableArn: { Type: String }
  BucketArn: { Type: String }
  ImagesArn: { Type: String }
  AlarmTopic: { Type: String }
  OtherEcsClusters: { Type: String }
  SigningKeyArn: { Type: String }
  PreviousSigningKeyArn: { Type: String }

Conditions:
  HasOtherKey: !Not [!Equals [!Ref SigningKeyArn, ""]]
  HasPreviousKey: !Not [!Equals [!Ref PreviousSigningKeyArn, ""]]

Resources:
  WriteLogs:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:/cairn/${Installation}:*

  KeepRecords:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:ConditionCheckItem, dynamodb:DeleteItem, dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query]
            Resource: !Ref TableArn
          # Without this, S3 reports a missing object as forbidden.
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !Ref BucketArn

  Webhook:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Installation}/webhook-secret-??????
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Installation}-sources

  # The stack's own signing key names this role in its key policy.
  Api:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref KeepRecords]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub ${BucketArn}/documents/*
                  - !Sub ${BucketArn}/inputs/*
                  - !Sub ${BucketArn}/sources/*
              # A runner's links carry this role's rights.
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource:
                  - !Sub ${BucketArn}/reports/*
                  - !Sub ${BucketArn}/runs/*
                  - !Sub ${BucketArn}/state/*
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource:
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Installation}/installation-key-??????
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Installation}/webhook-secret-??????
              - Effect: Allow
                Action: [secretsmanager:CreateSecret, secretsmanager:DeleteSecret, secretsmanager:GetSecretValue]
                Resource:
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Installation}/connection/*
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Installation}/user/*
              - !If
                - HasOtherKey
                - { Effect: Allow, Action: [kms:GetPublicKey, kms:Sign], Resource: !Ref SigningKeyArn }
                - !Ref AWS::NoValue
              - !If
                - HasPreviousKey
                - { Effect: Allow, Action: kms:GetPublicKey, Resource: !Ref PreviousSigningKeyArn }
                - !Ref AWS::NoValue

  Dispatcher:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:DescribeStream, dynamodb:GetRecords, dynamodb:GetShardIterator]
                Resource: !Sub ${TableArn}/stream/*
              # This action takes no resource.
              - Effect: Allow
                Action: dynamodb:ListStreams
                Resource: "*"
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub ${TableArn}/index/due
              - Effect: Allow
                Action: dynamodb:GetItem
                Resource: !Ref TableArn
              - Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !Ref TableArn
                Condition: { ForAllValues:StringEquals: { dynamodb:LeadingKeys: [outbox] } }
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Installation}-harvester
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Installation}-notifier
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Installation}-scheduler
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Installation}-sources

  Scheduler:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref KeepRecords]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ChangeMessageVisibility, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
                Resource:
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Installation}-scheduler
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Installation}-sources
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${BucketArn}/reports/*
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource:
                  - !Sub ${BucketArn}/documents/*
                  - !Sub ${BucketArn}/inputs/*
                  - !Sub ${BucketArn}/sources/*
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource:
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Installation}/installation-key-??????
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Installation}/connection/forge/*
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Installation}/user/*
              - Effect: Allow
                Action: ecs:RunTask
                Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task-definition/${Installation}_runner*
                Condition:
                  ArnLike:
                    ecs:cluster:
                      - !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:cluster/${Installation}
                      - !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:cluster/${OtherEcsClusters}
              - Effect: Allow
                Action: [ecs:DescribeTasks, ecs:StopTask]
                Resource:
                  - !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task/${Installation}/*
                  - !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task/${OtherEcsClusters}/*
              - Effect: Allow
                Action: ecs:RegisterTaskDefinition
                Resource: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task-definition/${Installation}_runner_*
              # This action takes no resource.
              - Effect: Allow
                Action: ecs:DescribeTaskDefinition
                Resource: "*"
              - Effect: Allow
                Action: iam:PassRole
                Resource: !GetAtt TaskExecution.Arn

  Harvester:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref KeepRecords]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ChangeMessageVisibility, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
                Resource: !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Installation}-harvester
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub ${BucketArn}/reports/*
                  - !Sub ${BucketArn}/state/*

  Approval:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref KeepRecords]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Installation}/connection/slack-signing/*

  # It reads plans, which are masked, and neither state nor working files, which aren't.
  Notifier:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref WriteLogs, !Ref KeepRecords]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ChangeMessageVisibility, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
                Resource: !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Installation}-notifier
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub ${BucketArn}/documents/*
                  - !Sub ${BucketArn}/runs/*/plan-*
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource:
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Installation}/connection/forge/*
                  - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Installation}/connection/slack-token/*
              - Effect: Allow
                Action: sns:Publish
                Resource: !Ref AlarmTopic

  # ECS itself uses this role. The task never gets its keys.
  TaskExecution:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: ecs-tasks.amazonaws.com } }]
      ManagedPolicyArns: [!Ref WriteLogs]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # This action takes no resource.
              - Effect: Allow
                Action: ecr:GetAuthorizationToken
                Resource: "*"
              - Effect: Allow
                Action: [ecr:BatchCheckLayerAvailability, ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]
                Resource: !Ref ImagesArn

Outputs:
  Webhook: { Value: !GetAtt Webhook.Arn }
  Api: { Value: !GetAtt Api.Arn }
  Dispatcher: { Value: !GetAtt Dispatcher.Arn }
  Scheduler: { Value: !GetAtt Scheduler.Arn }
  Harvester: { Value: !GetAtt Harvester.Arn }
  Approval: { Value: !GetAtt Approval.Arn }
  Notifier: { Value: !GetAtt Notifier.Arn }
  TaskExecution: { Value: !GetAtt TaskExecution.Arn }
