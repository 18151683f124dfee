export interface ContainerSpec {
  name: string;
  image: string;
}
