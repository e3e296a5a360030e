AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Cairn, which turns commits into reviewed, applied infrastructure. See docs/aws.md.

Parameters:
  Architecture:
    Description: Of the functions and of the runner's image.
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
  RunnerImageTag:
    Description: The tag of the runner's image in this stack's image repository.
    Type: String
    Default: latest
  MaxTasks:
    Description: Tasks at a time on the default cluster. Each takes 1 of a new account's 6 vCPUs.
    Type: Number
    Default: 4
    MinValue: 1
  VpcId:
    Description: Your own VPC for tasks. When empty, the stack makes one.
    Type: String
    Default: ""
  SubnetIds:
    Description: Subnets of VpcId that reach the internet, separated by commas.
    Type: String
    Default: ""
  AssignPublicIp:
    Description: Whether tasks get a public address. Use false in subnets behind a NAT gateway.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  OtherEcsClusters:
    Description: The name of another ECS cluster that Cluster definitions may use. It may hold *.
    Type: String
    Default: ""
  AlarmEmail:
    Description: An address to subscribe to the topic that gets alarms, failed runs and drift.
    Type: String
    Default: ""
  Organization:
    Description: The organization in identity tokens' subjects.
    Type: String
    Default: cairn
    AllowedPattern: "[A-Za-z0-9._ -]+"
  Project:
    Description: The project in identity tokens' subjects.
    Type: String
    Default: default
    AllowedPattern: "[A-Za-z0-9._ -]+"
  RegisterIssuer:
    Description: Whether IAM in this account trusts Cairn as an OIDC provider. The starter roles need it.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  PlanPolicyArn:
    Description: Makes a role with this managed policy, which every stack may assume to plan.
    Type: String
    Default: ""
  PreviewPolicyArn:
    Description: Makes a role with this managed policy, which every pull request that may run can assume.
    Type: String
    Default: ""
  ApplyPolicyArn:
    Description: Makes a role with this managed policy, which every stack may assume to apply.
    Type: String
    Default: ""
  SigningKeyArn:
    Description: An RSA-2048 KMS key that signs identity tokens in place of the stack's own.
    Type: String
    Default: ""
  PreviousSigningKeyArn:
    Description: A second key to publish during a rotation. It signs nothing.
    Type: String
    Default: ""
  RequireTls:
    Description: Whether the bucket refuses plain HTTP. Only an emulator needs false.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]

Rules:
  OwnVpcComesWithSubnets:
    Assertions:
      - AssertDescription: Set VpcId and SubnetIds together, or neither.
        Assert: !Or
          - !And [!Equals [!Ref VpcId, ""], !Equals [!Ref SubnetIds, ""]]
          - !And [!Not [!Equals [!Ref VpcId, ""]], !Not [!Equals [!Ref SubnetIds, ""]]]

Conditions:
  IsArm: !Equals [!Ref Architecture, arm64]
  MakesVpc: !Equals [!Ref VpcId, ""]
  HasOtherClusters: !Not [!Equals [!Ref OtherEcsClusters, ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  RegistersIssuer: !Equals [!Ref RegisterIssuer, "true"]
  HasPlanRole: !And [!Condition RegistersIssuer, !Not [!Equals [!Ref PlanPolicyArn, ""]]]
  HasPreviewRole: !And [!Condition RegistersIssuer, !Not [!Equals [!Ref PreviewPolicyArn, ""]]]
  HasApplyRole: !And [!Condition RegistersIssuer, !Not [!Equals [!Ref ApplyPolicyArn, ""]]]
  UsesOwnKey: !Equals [!Ref SigningKeyArn, ""]
  RequiresTls: !Equals [!Ref RequireTls, "true"]

Globals:
  Function:
    # Building from the workspace's root gives all functions one feature set, and so one SDK build.
    CodeUri: ..
    Handler: bootstrap
    Runtime: provided.al2023
    Architectures: [!Ref Architecture]
    MemorySize: 512
    Timeout: 29
    Environment:
      Variables:
        CAIRN_URL: !GetAtt HttpApi.ApiEndpoint
        CAIRN_TABLE: !Ref Table
        CAIRN_BUCKET: !Ref Bucket
        CAIRN_SECRET_PREFIX: !Sub ${AWS::StackName}/
        CAIRN_SOURCES_QUEUE: !GetAtt SourcesQueue.Outputs.Url
        CAIRN_SCHEDULER_QUEUE: !GetAtt SchedulerQueue.Outputs.Url
        CAIRN_HARVESTER_QUEUE: !GetAtt HarvesterQueue.Outputs.Url
        CAIRN_NOTIFIER_QUEUE: !GetAtt NotifierQueue.Outputs.Url

Resources:
  # ---- What outlives the stack

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: timer, AttributeType: S }
        - { AttributeName: due, AttributeType: "N" }
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema: [{ AttributeName: timer, KeyType: HASH }, { AttributeName: due, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
      StreamSpecification: { StreamViewType: KEYS_ONLY }
      SSESpecification: { SSEEnabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 } }]
      VersioningConfiguration: { Status: Enabled }
      PublicAccessBlockConfiguration:
        { BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true }
      LifecycleConfiguration:
        Rules: [{ Status: Enabled, NoncurrentVersionExpiration: { NoncurrentDays: 90 } }]

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: RequiresTls
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: { Bool: { aws:SecureTransport: "false" } }

  InstallationKey:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/installation-key
      GenerateSecretString: { PasswordLength: 64, ExcludePunctuation: true }

  WebhookSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/webhook-secret
      GenerateSecretString: { PasswordLength: 64, ExcludePunctuation: true }

  # ---- Identity

  # Whoever can sign with this key can assume every role that trusts Cairn. So its policy gives the
  # account the right to manage it, but no right to sign that an IAM policy could pass on.
  SigningKey:
    Type: AWS::KMS::Key
    Properties:
      Description: !Sub Signs the identity tokens of ${AWS::StackName}.
      KeySpec: RSA_2048
      KeyUsage: SIGN_VERIFY
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root" }
            Action: [kms:*Alias, kms:*KeyDeletion, kms:Describe*, kms:DisableKey, kms:EnableKey, kms:Get*,
                     kms:List*, kms:PutKeyPolicy, kms:TagResource, kms:UntagResource, kms:UpdateKeyDescription]
            Resource: "*"
          - Effect: Allow
            Principal: { AWS: !GetAtt Roles.Outputs.Api }
            Action: [kms:GetPublicKey, kms:Sign]
            Resource: "*"

  # IAM reads the issuer's discovery document, so the API must answer first.
  Identity:
    Type: AWS::Serverless::Application
    Condition: RegistersIssuer
    DependsOn: [ApiRoute, ApiPermission, HttpStage]
    Properties:
      Location: parts/identity.yaml
      Parameters:
        IssuerHost: !Sub ${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
        SubjectPrefix: !Sub organization:${Organization}:project:${Project}
        PlanPolicyArn: !Ref PlanPolicyArn
        PreviewPolicyArn: !Ref PreviewPolicyArn
        ApplyPolicyArn: !Ref ApplyPolicyArn

  Roles:
    Type: AWS::Serverless::Application
    Properties:
      Location: parts/roles.yaml
      Parameters:
        Installation: !Ref AWS::StackName
        TableArn: !GetAtt Table.Arn
        BucketArn: !GetAtt Bucket.Arn
        ImagesArn: !GetAtt Images.Arn
        AlarmTopic: !Ref Alarms
        OtherEcsClusters: !If [HasOtherClusters, !Ref OtherEcsClusters, !Ref AWS::StackName]
        SigningKeyArn: !Ref SigningKeyArn
        PreviousSigningKeyArn: !Ref PreviousSigningKeyArn

  # ---- Queues and alarms

  Alarms:
    Type: AWS::SNS::Topic
    Properties:
      Subscription: !If [HasAlarmEmail, [{ Protocol: email, Endpoint: !Ref AlarmEmail }], !Ref AWS::NoValue]

  SourcesQueue:
    Type: AWS::Serverless::Application
    Properties:
      Location: parts/queue.yaml
      Parameters: { Name: !Sub "${AWS::StackName}-sources", VisibilityTimeout: 1080, AlarmTopic: !Ref Alarms }

  SchedulerQueue:
    Type: AWS::Serverless::Application
    Properties:
      Location: parts/queue.yaml
      Parameters: { Name: !Sub "${AWS::StackName}-scheduler", VisibilityTimeout: 1080, AlarmTopic: !Ref Alarms }

  HarvesterQueue:
    Type: AWS::Serverless::Application
    Properties:
      Location: parts/queue.yaml
      Parameters: { Name: !Sub "${AWS::StackName}-harvester", VisibilityTimeout: 180, AlarmTopic: !Ref Alarms }

  NotifierQueue:
    Type: AWS::Serverless::Application
    Properties:
      Location: parts/queue.yaml
      Parameters: { Name: !Sub "${AWS::StackName}-notifier", VisibilityTimeout: 720, AlarmTopic: !Ref Alarms }

  # The dispatcher has no dead letters: what it fails to send stays in the table for the next sweep.
  DispatcherAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Cairn's dispatcher keeps failing, so runs may not move. Its log says why.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref DispatcherFunction }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  # ---- Tasks

  Network:
    Type: AWS::Serverless::Application
    Condition: MakesVpc
    Properties: { Location: parts/network.yaml }

  TaskSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The tasks of Cairn connect out, and nothing connects in.
      VpcId: !If [MakesVpc, !GetAtt Network.Outputs.VpcId, !Ref VpcId]

  Cluster:
    Type: AWS::ECS::Cluster
    Properties: { ClusterName: !Ref AWS::StackName }

  Images:
    Type: AWS::ECR::Repository
    Properties:
      EmptyOnDelete: true
      ImageScanningConfiguration: { ScanOnPush: true }

  # It has no task role, because the task runs repository code. No stack's name holds an underscore,
  # so no other installation's family starts with this one's.
  TaskDefinition:
    Type: AWS::ECS::TaskDefinition
    Properties:
      Family: !Sub ${AWS::StackName}_runner
      RequiresCompatibilities: [FARGATE]
      NetworkMode: awsvpc
      Cpu: "1024"
      Memory: "4096"
      RuntimePlatform: { OperatingSystemFamily: LINUX, CpuArchitecture: !If [IsArm, ARM64, X86_64] }
      ExecutionRoleArn: !GetAtt Roles.Outputs.TaskExecution
      ContainerDefinitions:
        - Name: runner
          Image: !Sub ${Images.RepositoryUri}:${RunnerImageTag}
          # The longest that Fargate allows, so that an interrupted apply can save its state.
          StopTimeout: 120
          LinuxParameters: { InitProcessEnabled: true }
          LogConfiguration:
            LogDriver: awslogs
            Options: { awslogs-group: !Ref Logs, awslogs-region: !Ref AWS::Region, awslogs-stream-prefix: task }

  TaskStoppedRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ecs]
        detail-type: [ECS Task State Change]
        detail:
          lastStatus: [STOPPED]
          taskDefinitionArn:
            - prefix: !Sub arn:${AWS::Partition}:ecs:${AWS::Region}:${AWS::AccountId}:task-definition/${AWS::StackName}_runner
      Targets: [{ Id: harvester, Arn: !GetAtt HarvesterQueue.Outputs.Arn }]

  TaskStoppedPermission:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!GetAtt HarvesterQueue.Outputs.Url]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: events.amazonaws.com }
            Action: sqs:SendMessage
            Resource: !GetAtt HarvesterQueue.Outputs.Arn
            Condition: { ArnEquals: { aws:SourceArn: !GetAtt TaskStoppedRule.Arn } }

  # ---- Functions

  # One group for functions and tasks, so that one search for a run's id finds all about it.
  Logs:
    Type: AWS::Logs::LogGroup
    Properties: { LogGroupName: !Sub "/cairn/${AWS::StackName}", RetentionInDays: 90 }

  WebhookFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: cairn-webhook } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-webhook
      Role: !GetAtt Roles.Outputs.Webhook
      LoggingConfig: { LogGroup: !Ref Logs }

  ApprovalFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: cairn-approval } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-approval
      Role: !GetAtt Roles.Outputs.Approval
      LoggingConfig: { LogGroup: !Ref Logs }
      # CPU comes with memory, and Slack's three seconds include a cold start.
      MemorySize: 1024

  ApiFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: cairn-api } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-api
      Role: !GetAtt Roles.Outputs.Api
      LoggingConfig: { LogGroup: !Ref Logs }
      Environment:
        Variables:
          CAIRN_ORGANIZATION: !Ref Organization
          CAIRN_PROJECT: !Ref Project
          CAIRN_SIGNING_KEY: !If [UsesOwnKey, !GetAtt SigningKey.Arn, !Ref SigningKeyArn]
          CAIRN_PREVIOUS_SIGNING_KEY: !Ref PreviousSigningKeyArn

  DispatcherFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: cairn-dispatcher } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-dispatcher
      Role: !GetAtt Roles.Outputs.Dispatcher
      LoggingConfig: { LogGroup: !Ref Logs }
      Timeout: 55
      Events:
        Sweep: { Type: Schedule, Properties: { Schedule: rate(1 minute) } }
        Outbox:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Table.StreamArn
            StartingPosition: TRIM_HORIZON
            # A record that keeps failing must not hold up its shard: the sweep sends it later.
            MaximumRetryAttempts: 2
            FilterCriteria:
              Filters: [{ Pattern: '{"eventName": ["INSERT"], "dynamodb": {"Keys": {"pk": {"S": ["outbox"]}}}}' }]

  # The queues' limits together leave room for the API within a new account's 10 concurrent calls.
  SchedulerFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: cairn-scheduler } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-scheduler
      Role: !GetAtt Roles.Outputs.Scheduler
      LoggingConfig: { LogGroup: !Ref Logs }
      Timeout: 180
      MemorySize: 2048
      EphemeralStorage: { Size: 4096 }
      Environment:
        Variables:
          CAIRN_MAX_TASKS: !Ref MaxTasks
          CAIRN_ECS_CLUSTER: !Ref Cluster
          CAIRN_TASK_DEFINITION: !Ref TaskDefinition
          CAIRN_SUBNETS: !If [MakesVpc, !GetAtt Network.Outputs.SubnetIds, !Ref SubnetIds]
          CAIRN_SECURITY_GROUPS: !GetAtt TaskSecurityGroup.GroupId
          CAIRN_ASSIGN_PUBLIC_IP: !Ref AssignPublicIp
      Events:
        Sources:
          Type: SQS
          Properties:
            Queue: !GetAtt SourcesQueue.Outputs.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 2 }
        Work:
          Type: SQS
          Properties:
            Queue: !GetAtt SchedulerQueue.Outputs.Arn
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 2 }

  HarvesterFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: cairn-harvester } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-harvester
      Role: !GetAtt Roles.Outputs.Harvester
      LoggingConfig: { LogGroup: !Ref Logs }
      Events:
        Results:
          Type: SQS
          Properties:
            Queue: !GetAtt HarvesterQueue.Outputs.Arn
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 2 }

  NotifierFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: rust-cargolambda, BuildProperties: { Binary: cairn-notifier } }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-notifier
      Role: !GetAtt Roles.Outputs.Notifier
      LoggingConfig: { LogGroup: !Ref Logs }
      Timeout: 120
      Environment:
        Variables: { CAIRN_ALARM_TOPIC: !Ref Alarms }
      Events:
        Notices:
          Type: SQS
          Properties:
            Queue: !GetAtt NotifierQueue.Outputs.Arn
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 2 }

  # ---- HTTP. The functions check signatures and tokens themselves.

  HttpApi:
    Type: AWS::ApiGatewayV2::Api
    Properties: { Name: !Ref AWS::StackName, ProtocolType: HTTP }

  HttpStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties: { ApiId: !Ref HttpApi, StageName: $default, AutoDeploy: true }

  WebhookIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      { ApiId: !Ref HttpApi, IntegrationType: AWS_PROXY, PayloadFormatVersion: "2.0", IntegrationUri: !GetAtt WebhookFunction.Arn }

  ApprovalIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      { ApiId: !Ref HttpApi, IntegrationType: AWS_PROXY, PayloadFormatVersion: "2.0", IntegrationUri: !GetAtt ApprovalFunction.Arn }

  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      { ApiId: !Ref HttpApi, IntegrationType: AWS_PROXY, PayloadFormatVersion: "2.0", IntegrationUri: !GetAtt ApiFunction.Arn }

  WebhookRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, RouteKey: "POST /webhooks/{forge}", Target: !Sub "integrations/${WebhookIntegration}" }

  ApprovalRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, RouteKey: POST /slack/actions, Target: !Sub "integrations/${ApprovalIntegration}" }

  ApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, RouteKey: $default, Target: !Sub "integrations/${ApiIntegration}" }

  WebhookPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref WebhookFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  ApprovalPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref ApprovalFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  ApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref ApiFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

Outputs:
  Url:
    Description: The value of CAIRN_URL, and the issuer of identity tokens.
    Value: !GetAtt HttpApi.ApiEndpoint
  RunnerImage: { Value: !Sub "${Images.RepositoryUri}:${RunnerImageTag}" }
  TableName: { Value: !Ref Table }
  BucketName: { Value: !Ref Bucket }
  AlarmTopicArn: { Value: !Ref Alarms }
  TaskExecutionRoleArn: { Value: !GetAtt Roles.Outputs.TaskExecution }
  OwnSigningKeyArn: { Value: !GetAtt SigningKey.Arn }
  PlanRoleArn: { Condition: HasPlanRole, Value: !GetAtt Identity.Outputs.PlanRoleArn }
  PreviewRoleArn: { Condition: HasPreviewRole, Value: !GetAtt Identity.Outputs.PreviewRoleArn }
  ApplyRoleArn: { Condition: HasApplyRole, Value: !GetAtt Identity.Outputs.ApplyRoleArn }
